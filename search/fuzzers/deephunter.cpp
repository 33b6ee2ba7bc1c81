#include "search/fuzzers/fuzzer.hpp"

// "DeepHunter: A Coverage-Guided Fuzz Testing Framework for Deep Neural Networks", ISSTA 2019.
namespace faultline::search {
namespace {

constexpr std::size_t kDeepHunterMutants = 20;
constexpr int kDeepHunterTries = 50;
constexpr std::size_t kPixelRules = 2;
constexpr double kSmallShareOfValues = 0.02;
constexpr double kLeastWeight = 0.3;

class DeepHunter final : public Fuzzer {
 public:
  explicit DeepHunter(const MethodSetup& setup)
      : Fuzzer(setup, 4, kDeepHunterMutants), uniform_(setup.variant == "uniform") {
    cover(oracle::NeuronScaling::deepxplore, 0.75F,
          options_.criterion.value_or(oracle::CoverageCriterion::kmnc));
  }

 private:
  std::vector<Pick> schedule(std::size_t count, Random& random) override {
    std::vector<Pick> picks(count);
    for (Pick& pick : picks) {
      pick.input = draw(random, [&](std::size_t input) {
                     return uniform_ ? 1 : std::max(kLeastWeight, 1 - corpus_[input].picks / 5.0);
                   }).value_or(0);
    }
    return picks;
  }

  /// A lineage gets one whole-image transform, which its reference gets too.
  [[nodiscard]] Input transformed(std::size_t parent, Mutation rule, Random& random) const {
    const auto apply = [&, amount = random.bits()](data::ImageView image) {
      Random same(amount);
      return rule == Mutation::contrast ? toned(image, same.uniform(0.5F, 1.2F), 0)
                                        : mutated(image, rule, same);
    };
    Input mutant = child_of(parent, apply(image_of(parent)));
    mutant.reference = apply(seed_of(mutant));
    return mutant;
  }

  [[nodiscard]] std::optional<Input> mutant_of(std::size_t parent, Random& random) const {
    const Input& source = corpus_[parent];
    const bool has_reference = source.reference.count() > 0;
    for (int attempt = 0; attempt < kDeepHunterTries; ++attempt) {
      const std::size_t rule = random.below(kPixelRules + (has_reference ? 0 : kWholeImageRules));
      if (rule >= kPixelRules)
        return transformed(parent, static_cast<Mutation>(rule - kPixelRules), random);
      data::Images image = image_of(parent);
      if (rule == 0) image = noisy(image, random.uniform(1, 10), random);
      for (std::size_t left = rule == 0 ? 0 : 1 + random.below(9); left > 0; --left) {
        const std::size_t place = random.below(image.pixels.size());
        image.pixels[place] = random.below(256);
      }
      const Change change(image, has_reference ? source.reference : seed_of(source));
      if (static_cast<double>(change.values) <
              kSmallShareOfValues * static_cast<double>(image.pixels.size()) ||
          change.largest < options_.epsilon.value_or(0.2F))
        return child_of(parent, std::move(image));
    }
    return {};
  }

  std::vector<Brood> mutate(std::span<const Pick> picks, Random& random) const override {
    std::vector<Brood> broods;
    for (const Pick& pick : picks) {
      Brood& brood = broods.emplace_back();
      for (std::size_t i = 0; i < kDeepHunterMutants; ++i) {
        if (auto mutant = mutant_of(pick.input, random)) brood.push_back(std::move(*mutant));
      }
    }
    return broods;
  }

  void feed_back(const Pick& /*pick*/, std::span<Tested> mutants) override {
    for (Tested& mutant : mutants) {
      if (mutant.all_right() && add_cells(mutant) > 0) queue(std::move(mutant.input));
    }
  }

  bool uniform_;
};

}  // namespace

std::unique_ptr<Method> make_deephunter(const MethodSetup& setup) {
  return std::make_unique<DeepHunter>(setup);
}

}  // namespace faultline::search
