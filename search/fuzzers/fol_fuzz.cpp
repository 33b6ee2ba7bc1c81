#include <map>

#include "oracle/gradients/attacks.hpp"
#include "oracle/scores/neighbours.hpp"
#include "search/fuzzers/fuzzer.hpp"

// FOL-Fuzz, of "RobOT: Robustness-Oriented Testing for Deep Learning Systems", ICSE 2021. The
// first-order loss (FOL) is the length of the loss's gradient.
namespace faultline::search {
namespace {

constexpr int kFolSteps = 2;
constexpr std::size_t kFolRunnersUp = 4;
constexpr float kProbe = 0.01F;  ///< The step of the finite difference.
constexpr float kSmallFol = 1e-3F;
constexpr int kMostFolDepth = 20;

class FolFuzz final : public Fuzzer {
 public:
  explicit FolFuzz(const MethodSetup& setup)
      : Fuzzer(setup, 24, setup.fuzzing.steps.value_or(kFolSteps)),
        normalised_(setup.variant == "normalised") {}

 private:
  std::vector<Pick> schedule(std::size_t count, Random& /*random*/) override {
    std::vector<Pick> picks(count);
    for (Pick& pick : picks) {
      pick.input = next_in_turn();
      if (corpus_[pick.input].depth == 0) records_[corpus_[pick.input].seed] = 0;
    }
    return picks;
  }

  /// Of the runners-up's probabilities, less the label's, plus the FOL.
  [[nodiscard]] Move slopes(const Matrix& pixels, const std::vector<int>& labels) const {
    Move move;
    move.change = models_[0].slopes(pixels, [&](const Matrix& logits) {
      Matrix weights = Matrix::Zero(logits.rows(), logits.cols());
      for (Index i = 0; i < logits.rows(); ++i) {
        weights.row(i)(oracle::least_rows(-logits.row(i), 1 + kFolRunnersUp)).setOnes();
        weights(i, labels[i]) = -1;
        move.arrived.push_back(top_class(logits, i) != labels[i]);
      }
      return oracle::Objective{oracle::through_softmax(logits, weights)};
    });
    const auto loss_slopes = [&](const Matrix& at) {
      return oracle::loss_slopes(models_[0], at, labels);
    };
    const Matrix probe = oracle::normalised(loss_slopes(pixels)) * kProbe /
                         std::sqrt(static_cast<float>(pixels.cols()));
    move.change += (loss_slopes(pixels + probe) - loss_slopes(pixels - probe)) / (2 * kProbe);
    return move;
  }

  std::vector<Brood> mutate(std::span<const Pick> picks, Random& random) const override {
    std::vector<Brood> broods = climb(
        picks, options_.steps.value_or(kFolSteps), options_.epsilon.value_or(0.5F),
        [&](const Matrix& pixels, std::span<const std::size_t> rows) {
          std::vector<int> labels;
          for (const std::size_t row : rows) labels.push_back(label_of(picks[row]));
          Move move = slopes(pixels, labels);
          if (normalised_) move.change = oracle::normalised(move.change);
          for (auto row : move.change.rowwise())
            row *= options_.step.value_or(normalised_ ? 0.02F : 0.1F) * random.uniform(0.5F, 1.5F);
          return move;
        });
    data::ImageSet ends{{real_.shape(), {}}, {}};
    for (const Brood& brood : broods) {
      if (brood.empty()) continue;
      ends.images.append(brood.back().image);
      ends.labels.push_back(real_.labels()[brood.back().seed]);
    }
    const Matrix gradients =
        oracle::loss_slopes(models_[0], data::to_planar(ends.images), ends.labels);
    Index row = 0;
    for (Brood& brood : broods) {
      if (!brood.empty()) brood.back().score = gradients.row(row++).stableNorm();
    }
    return broods;
  }

  void feed_back(const Pick& /*pick*/, std::span<Tested> mutants) override {
    if (mutants.empty() || !mutants.back().all_right()) return;
    Input& end = mutants.back().input;
    float& record = records_[end.seed];
    if (end.depth >= kMostFolDepth || (end.score <= record && end.score >= kSmallFol)) return;
    record = std::max(record, end.score);
    requeue(std::move(end));
  }

  bool normalised_;
  std::map<std::size_t, float> records_;  ///< By seed.
};

}  // namespace

std::unique_ptr<Method> make_fol_fuzz(const MethodSetup& setup) {
  return std::make_unique<FolFuzz>(setup);
}

}  // namespace faultline::search
