#include <algorithm>
#include <utility>

#include "search/candidates.hpp"
#include "search/spaces/space.hpp"

// "FuzzGAN: A Generation-Based Fuzzing Framework for Testing Deep Neural Networks", 2022: samples
// from a tuned generator, each time for a neuron that no kept image has covered yet.
//
// Departures: an image is kept only when it passes all four tests of a finding, not merely when it
// is misclassified. Rounds grow from single images to batches. Half of a batch aims at any neuron,
// since some can never be covered. On photographs the GAN is an editor, which was trained with the
// neuron term but is given no neuron.
namespace faultline::search {
namespace {

constexpr std::size_t kFuzzGanBatch = 64;
constexpr std::size_t kMostFuzzGanBatches = 16;
/// A round is this share of the queries so far, so that early targets are never stale.
constexpr std::size_t kQueriesPerImage = 32;

class FuzzGan final : public Method {
 public:
  explicit FuzzGan(const MethodSetup& setup)
      : space_(plain_latent_space(setup)),
        batch_(setup.real.shape().count_at_same_cost(kFuzzGanBatch)),
        encoding_(setup.generator != nullptr ? setup.generator->encoding() : gan::TargetEncoding()),
        random_(setup.random),
        goal_(setup.neurons) {
    for (Index neuron = 0; neuron < goal_.probe->neuron_count(); ++neuron)
      uncovered_.push_back(neuron);
  }

  void step(Evaluator& evaluator) override {
    note_findings(evaluator);  // Those of a resumed run, or of other ranks.
    if (reached_goal()) return;
    const auto queries = static_cast<std::size_t>(evaluator.funnel().queries);
    std::size_t size = std::min(kMostFuzzGanBatches * batch_, 1 + queries / kQueriesPerImage);
    if (goal_.most_findings) size = std::min<std::size_t>(size, *goal_.most_findings - findings_);
    const Random round = random_.fork("round", queries);
    test_batches(evaluator, std::max<std::size_t>(1, size / batch_), std::min(size, batch_),
                 [&](std::size_t batch, std::size_t count) {
                   Random random = round.fork("batch", batch);
                   return sample(count, random);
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
    const std::size_t known = std::exchange(findings_, evaluator.findings().size());
    if (uncovered_.empty() || known == findings_) return;
    const Matrix values = goal_.probe->read(evaluator.findings().slice(known).images).scaled;
    std::erase_if(uncovered_, [&](Index neuron) {
      return (values.col(neuron).array() > goal_.threshold).any();
    });
  }

  Candidates sample(std::size_t count, Random& random) const {
    const std::vector<int> classes = space_->classes();
    std::vector<int> labels(count);
    for (int& label : labels) label = classes[random.below(classes.size())];
    Genomes genomes = space_->sample(std::move(labels), random);
    const bool can_aim = !uncovered_.empty() && encoding_.neurons == goal_.probe->neuron_count();
    for (Index row = 0; can_aim && row < genomes.genes.rows(); row += 2)
      genomes.genes(row, genomes.genes.cols() - 1) =
          encoding_.gene_for(uncovered_[random.below(uncovered_.size())]);
    return space_->render(genomes);
  }

  std::unique_ptr<SearchSpace> space_;
  std::size_t batch_;
  gan::TargetEncoding encoding_;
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
