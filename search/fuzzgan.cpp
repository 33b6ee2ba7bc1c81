#include <algorithm>
#include <utility>

#include "search/candidates.hpp"
#include "search/methods.hpp"

// "FuzzGAN: A Generation-Based Fuzzing Framework for Testing Deep Neural Networks", 2022: samples
// from a tuned generator, each time for a neuron that no kept image has covered yet.
//
// Departures: an image is kept only when it passes all four tests of a finding, not merely when it
// is misclassified. Rounds grow from single images to batches. Half of a batch aims at any neuron,
// since some can never be covered.
namespace faultline::search {
namespace {

constexpr std::size_t kFuzzGanBatch = 64;
constexpr std::size_t kLargestRound = 16 * kFuzzGanBatch;
/// A round is this share of the queries so far, so that early targets are never stale.
constexpr std::size_t kQueriesPerImage = 32;

class FuzzGan final : public Method {
 public:
  explicit FuzzGan(const MethodSetup& setup)
      : generator_(*setup.generator), random_(setup.random), goal_(setup.neurons) {
    for (Index neuron = 0; neuron < goal_.probe->neuron_count(); ++neuron)
      uncovered_.push_back(neuron);
  }

  void step(Evaluator& evaluator) override {
    note_findings(evaluator);  // Those of a resumed run, or of other ranks.
    if (reached_goal()) return;
    const auto queries = static_cast<std::size_t>(evaluator.funnel().queries);
    std::size_t size = std::min(kLargestRound, 1 + queries / kQueriesPerImage);
    if (goal_.most_findings) size = std::min<std::size_t>(size, *goal_.most_findings - findings_);
    const Random round = random_.fork("round", queries);
    test_batches(evaluator, std::max<std::size_t>(1, size / kFuzzGanBatch),
                 std::min(size, kFuzzGanBatch), [&](std::size_t batch, std::size_t count) {
                   Random random = round.fork("batch", batch);
                   return sample_candidates(generator_, count, random,
                                            [&](Matrix& latents) { target(latents, random); });
                 });
    note_findings(evaluator);
  }

  [[nodiscard]] bool reached_goal() const override {
    const auto neurons = static_cast<double>(goal_.probe->neuron_count());
    return (goal_.share &&
            (neurons - static_cast<double>(uncovered_.size())) / neurons >= *goal_.share) ||
           (goal_.most_findings && std::cmp_greater_equal(findings_, *goal_.most_findings));
  }

 private:
  void note_findings(const Evaluator& evaluator) {
    const data::ImageView found = evaluator.findings().images;
    const std::size_t known = std::exchange(findings_, found.count());
    if (uncovered_.empty() || known == findings_) return;
    const Matrix values = goal_.probe->read(found.slice(known, findings_ - known)).scaled;
    std::erase_if(uncovered_, [&](Index neuron) {
      return (values.col(neuron).array() > goal_.threshold).any();
    });
  }

  void target(Matrix& latents, Random& random) const {
    if (uncovered_.empty() || generator_.encoding().neurons != goal_.probe->neuron_count()) return;
    for (Index row = 0; row < latents.rows(); row += 2) {
      latents(row, latents.cols() - 1) =
          generator_.encoding().gene_for(uncovered_[random.below(uncovered_.size())]);
    }
  }

  const gan::Generator& generator_;
  Random random_;
  NeuronGoal goal_;
  std::vector<Index> uncovered_;
  std::size_t findings_ = 0;
};

}  // namespace

std::unique_ptr<Method> make_fuzzgan(const MethodSetup& setup) {
  if (setup.neurons.probe == nullptr) throw std::invalid_argument("fuzzgan needs neurons");
  return std::make_unique<FuzzGan>(setup);
}

}  // namespace faultline::search
