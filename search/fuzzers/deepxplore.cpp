#include "search/fuzzers/fuzzer.hpp"

// "DeepXplore: Automated Whitebox Testing of Deep Learning Systems", SOSP 2017.
namespace faultline::search {
namespace {

constexpr int kDeepXploreSteps = 20;
constexpr float kNeuronWeight = 0.1F;
/// The windows' sides, as shares of the image's.
constexpr float kOcclusionSide = 10.0F / 28;
constexpr float kBlackoutSide = 6.0F / 28;

class DeepXplore final : public Fuzzer {
 public:
  explicit DeepXplore(const MethodSetup& setup)
      : Fuzzer(setup, 12, setup.fuzzing.steps.value_or(kDeepXploreSteps)),
        constraint_(setup.variant) {
    cover(oracle::NeuronScaling::deepxplore, 0.2F);
  }

 private:
  /// The choices are an uncovered neuron of each model, and then the model to mislead.
  std::vector<Pick> schedule(std::size_t count, Random& random) override {
    std::vector<Pick> picks(count);
    for (const NeuronCover& cover : covers_) {
      std::vector<Index> uncovered;
      for (Index neuron = 0; neuron < std::ssize(cover.counts()); ++neuron) {
        if (cover.counts()[neuron] == 0) uncovered.push_back(neuron);
      }
      for (Pick& pick : picks) {
        pick.choices.push_back(uncovered.empty()
                                   ? static_cast<Index>(random.below(cover.counts().size()))
                                   : uncovered[random.below(uncovered.size())]);
      }
    }
    for (Pick& pick : picks) {
      pick.input = next_in_turn();
      pick.choices.push_back(static_cast<Index>(random.below(models_.size())));
    }
    return picks;
  }

  /// Ones in a square at a random place, as planar pixels.
  [[nodiscard]] RowVector window(float share, Random& random) const {
    const auto [height, width, channels] = real_.shape();
    const auto side = [&](int whole) {
      return std::max(1L, std::lround(share * static_cast<float>(whole)));
    };
    const auto top = static_cast<Index>(random.below(height - side(height) + 1));
    const auto left = static_cast<Index>(random.below(width - side(width) + 1));
    Matrix plane = Matrix::Zero(height, width);
    plane.block(top, left, side(height), side(width)).setOnes();
    return plane.reshaped<Eigen::RowMajor>().transpose().replicate(1, channels);
  }

  [[nodiscard]] RowVector constrained(const RowVector& slopes, const RowVector& occlusion,
                                      Random& random) const {
    if (constraint_ == "occlusion") return slopes.cwiseProduct(occlusion);
    if (constraint_ == "light")
      return RowVector::Constant(slopes.size(), slopes.sum() < 0 ? -1 : 1);
    const RowVector patch = window(kBlackoutSide, random);
    return patch * (slopes.dot(patch) < 0 ? -1.0F : 0.0F);
  }

  std::vector<Brood> mutate(std::span<const Pick> picks, Random& random) const override {
    std::vector<RowVector> occlusions(picks.size());
    for (RowVector& occlusion : occlusions) occlusion = window(kOcclusionSide, random);
    return climb(
        picks, options_.steps.value_or(kDeepXploreSteps), options_.epsilon.value_or(INFINITY),
        [&](const Matrix& pixels, std::span<const std::size_t> rows) {
          Move move{Matrix::Zero(pixels.rows(), pixels.cols()), std::vector<bool>(rows.size())};
          for (Index model = 0; model < std::ssize(models_); ++model) {
            move.change += models_[model].slopes(pixels, [&](const Matrix& logits) {
              oracle::Objective target{
                  Matrix::Zero(logits.rows(), logits.cols()),
                  Matrix::Zero(logits.rows(), models_[model].network().neuron_count())};
              for (Index i = 0; i < logits.rows(); ++i) {
                const Pick& pick = picks[rows[i]];
                target.logits(i, label_of(pick)) = model == pick.choices.back() ? -1 : 1;
                target.neurons(i, pick.choices[model]) = kNeuronWeight;
                if (top_class(logits, i) != label_of(pick)) move.arrived[i] = true;
              }
              return target;
            });
          }
          move.change = oracle::normalised(move.change);
          for (Index i = 0; i < pixels.rows(); ++i)
            move.change.row(i) = options_.step.value_or(10.0F / 255) *
                                 constrained(move.change.row(i), occlusions[rows[i]], random);
          return move;
        });
  }

  void feed_back(const Pick& /*pick*/, std::span<Tested> mutants) override {
    for (const Tested& mutant : mutants) {
      if (mutant.failing) add_cells(mutant);
    }
  }

  std::string constraint_;
};

}  // namespace

std::unique_ptr<Method> make_deepxplore(const MethodSetup& setup) {
  return std::make_unique<DeepXplore>(setup);
}

}  // namespace faultline::search
