// The two baselines that learn nothing from the models' answers.
#include "core/random.hpp"
#include "oracle/referee/duplicate_index.hpp"
#include "search/evaluator.hpp"
#include "search/methods.hpp"
#include "search/space.hpp"
#include "search/strategy.hpp"

namespace faultline::search {

namespace {

constexpr std::size_t kSampledAtOnce = 1024;

class Sampling final : public Strategy {
 public:
  /// Each image is of one of the `labels`, so a class that they repeat is the more common.
  Sampling(std::unique_ptr<SearchSpace> space, std::vector<int> labels, Random random)
      : space_(std::move(space)), labels_(std::move(labels)), random_(random) {}

  Candidates ask(std::size_t most, std::span<const oracle::DuplicateIndex> /*found*/) override {
    std::vector<int> labels(std::min(most, kSampledAtOnce));
    for (int& label : labels) label = labels_[random_.below(labels_.size())];
    return space_->render(space_->sample(std::move(labels), random_));
  }

 private:
  std::unique_ptr<SearchSpace> space_;
  std::vector<int> labels_;
  Random random_;
};

}  // namespace

std::unique_ptr<Method> make_random(const MethodSetup& setup) {
  return ask_and_tell(std::make_unique<Sampling>(latent_space(*setup.generator),
                                                 setup.generator->classes(), setup.random));
}

std::unique_ptr<Method> make_augment(const MethodSetup& setup) {
  return ask_and_tell(
      std::make_unique<Sampling>(edit_space(setup.real, setup.fresh_rows(), setup.poses, false),
                                 setup.real.labels, setup.random));
}

}  // namespace faultline::search
