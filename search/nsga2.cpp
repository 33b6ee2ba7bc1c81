// Our own search: NSGA-II populations for each class of each space, which take turns.
#include <deque>
#include <map>

#include "core/matrix.hpp"
#include "core/parallel.hpp"
#include "oracle/referee/duplicate_index.hpp"
#include "search/candidates.hpp"
#include "search/evaluator.hpp"
#include "search/methods.hpp"
#include "search/population.hpp"
#include "search/space.hpp"
#include "search/strategy.hpp"

namespace faultline::search {

namespace {

constexpr int kPopulationSize = 32;
constexpr int kEditTurnsPerLatentTurn = 3;
constexpr std::size_t kFewestPopulations = 8;
/// Rounds grow from the one to the other, so that the first findings need not wait for every
/// population.
constexpr std::size_t kPopulationsOfFirstRound = 2;
constexpr std::size_t kMostPopulationsPerRound = 32;

/// A referee that accepts fewer real images than this is the narrowest part of the funnel.
constexpr double kLeastAccepted = 0.75;
constexpr int kFewestSources = 30;

using WeightedSpaces = std::vector<std::pair<std::unique_ptr<SearchSpace>, int>>;

struct Turn {
  Population* population;
  std::size_t queries;
};

class Populations final : public Strategy {
 public:
  /// Each space comes with the turns that its populations get in one cycle.
  Populations(WeightedSpaces spaces, const MethodSetup& setup)
      : size_(setup.population.value_or(kPopulationSize)) {
    std::vector<int> weights;
    for (auto& [space, weight] : spaces) {
      const std::vector<int> classes = space->classes();
      for (std::size_t made = 0; made < kFewestPopulations; made += classes.size()) {
        for (const int label : classes) {
          populations_.emplace_back(*space, label, size_, setup,
                                    setup.random.fork("population", populations_.size()));
          weights.push_back(weight);
        }
      }
      spaces_.push_back(std::move(space));
    }
    for (int turn = 0; turn < std::ranges::max(weights); ++turn) {
      for (std::size_t i = 0; i < weights.size(); ++i) {
        if (turn < weights[i]) order_.push_back(&populations_[i]);
      }
    }
  }

  Candidates ask(std::size_t most, std::span<const oracle::DuplicateIndex> found) override {
    // The first turns of all the populations take at most half of the budget, however many classes
    // share it.
    if (next_ == 0) size_ = std::clamp<std::size_t>(most / (2 * populations_.size()), 1, size_);
    const std::size_t limit = std::min(kPopulationsOfFirstRound + next_, kMostPopulationsPerRound);
    turns_.clear();
    while (most > 0 && turns_.size() < limit &&
           std::ranges::count(turns_, order_[next_ % order_.size()], &Turn::population) == 0) {
      turns_.push_back({order_[next_++ % order_.size()], std::min(most, size_)});
      most -= turns_.back().queries;
    }

    std::vector<Candidates> parts(turns_.size());
    parallel_for(parts.size(), [&](std::size_t i) {
      parts[i] = turns_[i].population->ask(turns_[i].queries, found);
    });
    return joined(parts);
  }

  void tell(const Feedback& feedback) override {
    // Only the last turn can be a short one.
    parallel_for(turns_.size(), [&](std::size_t i) {
      turns_[i].population->tell(
          feedback.slice(static_cast<Index>(i * size_), static_cast<Index>(turns_[i].queries)));
    });
  }

 private:
  std::vector<std::unique_ptr<SearchSpace>> spaces_;
  std::deque<Population> populations_;
  std::vector<Population*> order_;  ///< Of their turns, in one cycle.
  std::size_t size_;
  std::size_t next_ = 0;
  std::vector<Turn> turns_;
};

std::unique_ptr<SearchSpace> anchored_space(const MethodSetup& setup) {
  std::vector<std::size_t> rows = setup.fresh_rows();
  if (setup.referee->calibration.accepted < kLeastAccepted) {
    // A referee that is unsure of a real image will be no surer of it in a pose. A class with too
    // few others keeps them all.

    std::vector<std::size_t> sure = setup.referee->confirmed_rows(setup.real.select(rows));
    std::map<int, int> counts;
    for (std::size_t& row : sure) {
      row = rows[row];
      ++counts[setup.real.labels[row]];
    }
    for (const std::size_t row : rows) {
      if (counts[setup.real.labels[row]] < kFewestSources) sure.push_back(row);
    }
    rows = sure;
  }
  return edit_space(setup.real, rows, setup.poses, true);
}

}  // namespace

std::unique_ptr<Method> make_nsga2(const MethodSetup& setup) {
  WeightedSpaces spaces;
  // Without poses, a real image cannot be changed at all.
  if (setup.variant != "latent" && setup.poses.rotation > 0)
    spaces.emplace_back(anchored_space(setup), kEditTurnsPerLatentTurn);
  spaces.emplace_back(latent_space(*setup.generator, setup.poses), 1);
  return ask_and_tell(std::make_unique<Populations>(std::move(spaces), setup));
}

std::unique_ptr<Method> make_anchored(const MethodSetup& setup) {
  WeightedSpaces spaces;
  spaces.emplace_back(anchored_space(setup), 1);
  return ask_and_tell(std::make_unique<Populations>(std::move(spaces), setup));
}

}  // namespace faultline::search
