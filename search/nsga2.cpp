// Our own search: in each space, an NSGA-II population for each class, and these take turns.
#include <deque>
#include <map>

#include "core/matrix.hpp"
#include "core/parallel.hpp"
#include "oracle/referee/duplicate_index.hpp"
#include "search/by_yield.hpp"
#include "search/candidates.hpp"
#include "search/evaluator.hpp"
#include "search/methods.hpp"
#include "search/population.hpp"
#include "search/space.hpp"
#include "search/strategy.hpp"

namespace faultline::search {

namespace {

constexpr int kPopulationSize = 32;
constexpr std::size_t kFewestPopulations = 8;
/// Rounds grow from the one to the other, so that the first findings need not wait for every
/// population.
constexpr std::size_t kPopulationsOfFirstRound = 2;
constexpr std::size_t kMostPopulationsPerRound = 32;

/// A referee that accepts fewer real images than this is the narrowest part of the funnel.
constexpr double kLeastAccepted = 0.75;
constexpr int kFewestSources = 30;

struct Turn {
  Population* population;
  std::size_t queries;
};

class Populations final : public Strategy {
 public:
  Populations(std::unique_ptr<SearchSpace> space, const MethodSetup& setup, const Random& random)
      : space_(std::move(space)), size_(setup.population.value_or(kPopulationSize)) {
    while (populations_.size() < kFewestPopulations) {
      for (const int label : space_->classes())
        populations_.emplace_back(*space_, label, size_, setup,
                                  random.fork("population", populations_.size()));
    }
  }

  Candidates ask(std::size_t most, std::span<const oracle::DuplicateIndex> found) override {
    // The first turns of all the populations take at most half of the budget, however many classes
    // share it.
    if (next_ == 0) size_ = std::clamp<std::size_t>(most / (2 * populations_.size()), 1, size_);
    const std::size_t limit =
        std::min({kPopulationsOfFirstRound + next_, kMostPopulationsPerRound, populations_.size()});
    turns_.clear();
    while (most > 0 && turns_.size() < limit) {
      turns_.push_back({&populations_[next_++ % populations_.size()], std::min(most, size_)});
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
    for (std::size_t i = 0; i < turns_.size(); ++i) {
      turns_[i].population->tell(
          feedback.slice(static_cast<Index>(i * size_), static_cast<Index>(turns_[i].queries)));
    }
  }

 private:
  std::unique_ptr<SearchSpace> space_;
  std::deque<Population> populations_;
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
  std::vector<std::unique_ptr<Method>> spaces;
  // Without poses, a real image cannot be changed at all.
  if (setup.variant != "latent" && setup.poses.rotation > 0) spaces.push_back(make_anchored(setup));
  spaces.push_back(ask_and_tell(
      std::make_unique<Populations>(latent_space(*setup.generator, setup.poses), setup,
                                    spaces.empty() ? setup.random : setup.random.fork("latent"))));
  return shared_by_yield(std::move(spaces));
}

std::unique_ptr<Method> make_anchored(const MethodSetup& setup) {
  return ask_and_tell(std::make_unique<Populations>(anchored_space(setup), setup, setup.random));
}

}  // namespace faultline::search
