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
#include "search/nsga2_settings.hpp"
#include "search/population.hpp"
#include "search/spaces/space.hpp"
#include "search/strategy.hpp"

namespace faultline::search {

namespace {

struct Turn {
  Population* population;
  std::size_t queries;
};

class Populations final : public Strategy {
 public:
  Populations(std::unique_ptr<SearchSpace> space, const MethodSetup& setup, const Random& random)
      : space_(std::move(space)),
        size_(setup.population.value_or(
            std::max(kNsga2.smallest_population,
                     setup.real.shape().count_at_same_cost(kNsga2.population_size)))) {
    while (populations_.size() < kNsga2.fewest_populations) {
      for (const int label : space_->classes())
        populations_.emplace_back(*space_, label, size_, setup,
                                  random.fork("population", populations_.size()));
    }
  }

  Candidates ask(std::size_t most, std::span<const oracle::DuplicateIndex> found) override {
    // The first turns of all the populations take at most half of the budget, however many classes
    // share it.
    if (next_ == 0) size_ = std::clamp<std::size_t>(most / (2 * populations_.size()), 1, size_);
    const std::size_t limit = std::min({kNsga2.populations_of_first_round + next_,
                                        kNsga2.most_populations_per_round, populations_.size()});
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

  void tell(const Replies& feedback) override {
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

}  // namespace

std::unique_ptr<Method> make_nsga2(const MethodSetup& setup) {
  std::vector<std::unique_ptr<Method>> parts;
  for (const SpaceEntry& entry : spaces()) {
    auto space = entry.is_latent || setup.variant != "latent" ? entry.make(setup) : nullptr;
    if (!space) continue;
    parts.push_back(ask_and_tell(std::make_unique<Populations>(
        std::move(space), setup, parts.empty() ? setup.random : setup.random.fork(entry.name))));
  }
  return shared_by_yield(std::move(parts));
}

std::unique_ptr<Method> make_anchored(const MethodSetup& setup) {
  return ask_and_tell(std::make_unique<Populations>(warped_space(setup), setup, setup.random));
}

}  // namespace faultline::search
