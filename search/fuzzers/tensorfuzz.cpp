#include "oracle/scores/neighbours.hpp"
#include "search/fuzzers/fuzzer.hpp"

// "TensorFuzz: Debugging Neural Networks with Coverage-Guided Fuzzing", ICML 2019.
namespace faultline::search {
namespace {

constexpr std::size_t kTensorFuzzMutants = 64;
constexpr std::size_t kNewest = 5;

class TensorFuzz final : public Fuzzer {
 public:
  explicit TensorFuzz(const MethodSetup& setup)
      : Fuzzer(setup, 1, kTensorFuzzMutants),
        layer_(oracle::feature_layer(models_[0].network().layers)),
        novelty_(options_.novelty) {
    cover(oracle::NeuronScaling::adapt, 1);
  }

 private:
  [[nodiscard]] RowVector features_of(const Tested& tested) const {
    return tested.neurons->means.row(tested.row).segment(layer_.first, layer_.size);
  }

  void keep(Tested& tested) {
    const auto row = static_cast<Index>(queue(std::move(tested.input)));
    if (row == kept_.rows()) kept_.conservativeResize(2 * row + 16, layer_.size);
    kept_.row(row) = features_of(tested);
  }

  void admit(Tested& seed) override {
    if (seed.all_right()) keep(seed);
  }

  std::vector<Pick> schedule(std::size_t count, Random& random) override {
    if (!novelty_) {
      // As far as the first seeds lie from each other.
      const Matrix seeds = kept_.topRows(std::ssize(corpus_));
      novelty_ = std::pow(oracle::quantile(oracle::kth_distances(seeds, seeds, 2), 0.5), 2.0F);
    }
    std::vector<Pick> picks(count);
    for (Pick& pick : picks) {
      const std::size_t age = random.below(kNewest + 1);
      pick.input = age < std::min(kNewest, corpus_.size()) ? corpus_.size() - 1 - age
                                                           : random.below(corpus_.size());
    }
    return picks;
  }

  std::vector<Brood> mutate(std::span<const Pick> picks, Random& random) const override {
    const data::Images parent = image_of(picks[0].input);
    const data::Images seed = seed_of(corpus_[picks[0].input]);
    const auto radius = static_cast<int>(255 * std::min(1.0F, options_.epsilon.value_or(0.3F)));
    std::vector<Brood> broods(1);
    while (broods[0].size() < kTensorFuzzMutants) {
      data::Images image = noisy(parent, 255 * options_.step.value_or(0.1F), random);
      std::ranges::transform(
          image.pixels, seed.pixels, image.pixels.begin(), [&](int value, int start) {
            return static_cast<std::uint8_t>(std::clamp(value, start - radius, start + radius));
          });
      broods[0].push_back(child_of(picks[0].input, std::move(image)));
    }
    return broods;
  }

  void feed_back(const Pick& /*pick*/, std::span<Tested> mutants) override {
    for (Tested& mutant : mutants) {
      if ((kept_.topRows(std::ssize(corpus_)).rowwise() - features_of(mutant))
              .rowwise()
              .squaredNorm()
              .minCoeff() > novelty_.value_or(0))
        keep(mutant);
    }
  }

  oracle::NeuronLayer layer_;
  std::optional<float> novelty_;  ///< A squared distance.
  Matrix kept_;                   ///< Beside the corpus, with spare rows.
};

}  // namespace

std::unique_ptr<Method> make_tensorfuzz(const MethodSetup& setup) {
  return std::make_unique<TensorFuzz>(setup);
}

}  // namespace faultline::search
