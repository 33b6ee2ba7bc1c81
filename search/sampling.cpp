// The methods that learn nothing from the models' answers.
#include "core/random.hpp"
#include "oracle/referee/duplicate_index.hpp"
#include "search/by_yield.hpp"
#include "search/candidates.hpp"
#include "search/evaluator.hpp"
#include "search/methods.hpp"
#include "search/spaces/space.hpp"
#include "search/strategy.hpp"

namespace faultline::search {

namespace {

constexpr std::size_t kSampledAtOnce = 1024;
/// Families share their queries by yield, so each takes short turns.
constexpr std::size_t kSampledOfFamily = 128;

class Sampling final : public Strategy {
 public:
  Sampling(std::unique_ptr<SearchSpace> space, std::size_t round, Random random)
      : space_(std::move(space)), labels_(space_->classes()), round_(round), random_(random) {}

  Candidates ask(std::size_t most, std::span<const oracle::DuplicateIndex> /*found*/) override {
    std::vector<int> labels(std::min(most, round_));
    for (int& label : labels) label = labels_[random_.below(labels_.size())];
    return space_->render(space_->sample(std::move(labels), random_));
  }

 private:
  std::unique_ptr<SearchSpace> space_;
  std::vector<int> labels_;
  std::size_t round_;
  Random random_;
};

std::unique_ptr<Method> sampling(std::unique_ptr<SearchSpace> space, const MethodSetup& setup,
                                 std::size_t round, const Random& random) {
  return ask_and_tell(std::make_unique<Sampling>(
      std::move(space), setup.real.shape().count_at_same_cost(round), random));
}

}  // namespace

std::unique_ptr<Method> make_random(const MethodSetup& setup) {
  return sampling(plain_latent_space(setup), setup, kSampledAtOnce, setup.random);
}

std::unique_ptr<Method> make_augment(const MethodSetup& setup) {
  return sampling(posed_space(setup), setup, kSampledAtOnce, setup.random);
}

std::unique_ptr<Method> with_learned_edits(std::unique_ptr<Method> method,
                                           const MethodSetup& setup) {
  std::vector<std::unique_ptr<Method>> families;
  for (const Rule& rule : setup.learned) {
    if (auto space = learned_family(setup, rule))
      families.push_back(sampling(std::move(space), setup, batches_per_round(kSampledOfFamily),
                                  setup.random.fork("learned", families.size())));
  }
  std::vector<std::unique_ptr<Method>> parts;
  parts.push_back(std::move(method));
  if (!families.empty()) parts.push_back(shared_by_yield(std::move(families)));
  return shared_by_yield(std::move(parts));
}

}  // namespace faultline::search
