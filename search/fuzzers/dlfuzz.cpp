#include <random>

#include "oracle/scores/neighbours.hpp"
#include "search/fuzzers/fuzzer.hpp"

// "DLFuzz: Differential Fuzzing Testing of Deep Learning Systems", FSE 2018.
namespace faultline::search {
namespace {

constexpr int kDlFuzzSteps = 5;
constexpr std::size_t kDlFuzzNeurons = 5;
constexpr std::size_t kDlFuzzRunnersUp = 4;
constexpr float kRequeueDistance = 0.02F;
constexpr double kLeastGain = 0.01;  ///< Of the coverage, over the number of seeds so far.

class DlFuzz final : public Fuzzer {
 public:
  explicit DlFuzz(const MethodSetup& setup)
      : Fuzzer(setup, 24, setup.fuzzing.steps.value_or(kDlFuzzSteps)),
        strategy_(setup.variant),
        heaviest_(incoming_weights(models_[0].network())) {
    cover(oracle::NeuronScaling::deepxplore, 0.25F);
    const auto weighted = static_cast<std::size_t>(heaviest_.array().isFinite().count());
    const std::vector<std::size_t> top = oracle::least_rows(-heaviest_, weighted / 10 + 1);
    heaviest_.setZero();
    heaviest_(top).setOnes();
  }

 private:
  void keep_values(const Tested& tested) {
    if (strategy_ == "threshold") values_.emplace_back(tested.neurons->scaled.row(tested.row));
  }

  void admit(Tested& seed) override {
    if (seed.all_right()) keep_values(seed);
    Fuzzer::admit(seed);
  }

  /// Each neuron's chance to be the `nth` choice.
  [[nodiscard]] Vector chances(std::size_t input, std::size_t nth) const {
    if (strategy_ == "weights") return heaviest_;
    if (strategy_ == "threshold") {
      const Eigen::ArrayXf above = values_[input].array() - covers_[0].threshold();
      if (nth % 2 == 0) return (above > -0.2F && above <= 0).cast<float>();
      return (above > 0 && above < 0.25F).cast<float>();
    }
    const Vector counts =
        Eigen::Map<const Eigen::VectorXi>(covers_[0].counts().data(), heaviest_.size())
            .cast<float>();
    return strategy_ == "often" ? counts : Vector(counts.maxCoeff() - counts.array());
  }

  std::vector<Pick> schedule(std::size_t count, Random& random) override {
    std::vector<Pick> picks(count);
    std::mt19937_64 engine(random.bits());
    for (Pick& pick : picks) {
      pick.input = next_in_turn();
      seeds_begun_ += corpus_[pick.input].depth == 0 ? 1 : 0;
      while (pick.choices.size() < kDlFuzzNeurons) {
        const Vector odds = chances(pick.input, pick.choices.size()).array() + 1e-9F;
        pick.choices.push_back(std::discrete_distribution<Index>(odds.begin(), odds.end())(engine));
      }
    }
    return picks;
  }

  std::vector<Brood> mutate(std::span<const Pick> picks, Random& /*random*/) const override {
    return climb(picks, options_.steps.value_or(kDlFuzzSteps), options_.epsilon.value_or(0.5F),
                 [&](const Matrix& pixels, std::span<const std::size_t> rows) {
                   std::vector<bool> arrived;
                   const Matrix slopes = models_[0].slopes(pixels, [&](const Matrix& logits) {
                     oracle::Objective target{Matrix::Zero(logits.rows(), logits.cols()),
                                              Matrix::Zero(logits.rows(), heaviest_.size())};
                     for (Index i = 0; i < logits.rows(); ++i) {
                       const Pick& pick = picks[rows[i]];
                       target.logits
                           .row(i)(oracle::least_rows(-logits.row(i), 1 + kDlFuzzRunnersUp))
                           .setConstant(0.5F);
                       target.logits(i, label_of(pick)) = -1;
                       target.neurons.row(i)(pick.choices).setConstant(0.5F);
                       arrived.push_back(top_class(logits, i) != label_of(pick));
                     }
                     return target;
                   });
                   return Move{options_.step.value_or(0.02F) * oracle::normalised(slopes), arrived};
                 });
  }

  void feed_back(const Pick& /*pick*/, std::span<Tested> mutants) override {
    for (Tested& mutant : mutants) {
      const double gain =
          static_cast<double>(add_cells(mutant)) / static_cast<double>(heaviest_.size());
      if (mutant.all_right() && gain > kLeastGain / seeds_begun_ &&
          Change(mutant.input.image, seed_of(mutant.input)).relative < kRequeueDistance) {
        keep_values(mutant);
        requeue(std::move(mutant.input));
      }
    }
  }

  std::string strategy_;
  Vector heaviest_;             ///< 1 for the tenth of the neurons with the largest mean weight.
  std::vector<Vector> values_;  ///< Beside the corpus.
  double seeds_begun_ = 0;
};

}  // namespace

std::unique_ptr<Method> make_dlfuzz(const MethodSetup& setup) {
  return std::make_unique<DlFuzz>(setup);
}

}  // namespace faultline::search
