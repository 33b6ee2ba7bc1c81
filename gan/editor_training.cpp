#include "gan/editor_training.hpp"

#include <ATen/ops/adaptive_avg_pool2d.h>
#include <fmt/format.h>

#include "data/dataset.hpp"
#include "data/sets.hpp"
#include "data/transforms.hpp"
#include "gan/adversaries.hpp"
#include "gan/fault_losses.hpp"
#include "gan/field_editing.hpp"
#include "gan/generator.hpp"
#include "oracle/graph/onnx_writer.hpp"
#include "oracle/models/own_network.hpp"
#include "oracle/scores/neighbours.hpp"

namespace faultline::gan {
namespace {

constexpr int kDiscriminatorSide = 32;
constexpr std::size_t kCheckedImages = 64;
constexpr float kFurtherKindChance = 0.25F;
/// A field is pushed back from where its tanh is flat.
constexpr float kLinearRange = 1.5F;

/// Edits a batch of real images. Each batch gets a few kinds of field, so that every kind learns to
/// work alone, as a weakness needs it to. For the same reason, half of the edits are coarse.
class ImageToEdit final : public GeneratorTask {
 public:
  /// The greatest value of a latent vector picks one of the `neurons`.
  ImageToEdit(EditorLayout layout, data::ImageShape seen, int models, std::vector<Index> neurons)
      : layout_(layout), seen_(seen), models_(models), neurons_(std::move(neurons)) {}

  GeneratedBatch generate(const oracle::TorchGraph& generator, const RealBatch& real,
                          Random& random) const override {
    const auto count = static_cast<Index>(real.set.count());
    const Matrix latents = sample_latents(count, layout_.latent_size(), random);
    std::vector<int> aims(count);
    std::vector<Target> targets;
    for (Index row = 0; row < count; ++row) {
      aims[row] = static_cast<int>(random.below(kAims));
      const std::size_t pick = top_class(latents, row);
      targets.push_back({.model = aims[row] % std::max(1, models_),
                         .neuron = neurons_.empty() ? 0 : neurons_[pick % neurons_.size()]});
    }
    Matrix kept = Matrix::Ones(count, data::kFieldArea);
    kept.topRightCorner(count / 2, data::kFieldArea - kCoarseWaves).setZero();
    const at::Tensor kept_waves = oracle::to_tensor(kept, {1, data::kFieldArea});
    const auto fields_for = [&](const Matrix& these) {
      const Matrix input = layout_.input(real.set, these, aims);
      return fields_of(
          generator.forward(oracle::to_tensor(input, {input.cols()}))[0].mul(kept_waves));
    };
    const at::Tensor fields = fields_for(latents);
    GeneratedBatch batch(edited_by_fields(real.pixels, fields.tanh(), some_kinds(random)),
                         real.set.labels, targets, real.pixels);
    batch.fields = fields;
    batch.other_fields = fields_for(sample_latents(count, layout_.latent_size(), random));
    return batch;
  }

  at::Tensor shown(const at::Tensor& pixels, Random& /*random*/) const override {
    return at::adaptive_avg_pool2d(pixels, {seen_.height, seen_.width});
  }

 private:
  /// The waves that do not count get their gradients too, so that they can overtake the others.
  [[nodiscard]] at::Tensor fields_of(const at::Tensor& heights) const {
    const at::Tensor highest = std::get<1>(heights.abs().topk(kWavesPerField));
    return heights.sub(heights.detach().scatter(2, highest, 0))
        .matmul(basis_)
        .unflatten(2, {data::kFieldSide, data::kFieldSide});
  }

  data::Fields some_kinds(Random& random) const {
    const std::vector<data::Fields> kinds = data::field_kinds(layout_.channels);
    const std::size_t sure = random.below(kinds.size());
    data::Fields kept;
    for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
      if (kind == sure || random.uniform() < kFurtherKindChance)
        kept.insert(kept.end(), kinds[kind].begin(), kinds[kind].end());
    }
    return kept;
  }

  EditorLayout layout_;
  data::ImageShape seen_;
  int models_;
  std::vector<Index> neurons_;
  at::Tensor basis_ = oracle::to_tensor(wave_basis(), {data::kFieldArea});
};

/// A sum of each field's size, so that fields which do not pay stay at zero.
at::Tensor size_loss(GeneratedBatch& generated) {
  const at::Tensor& fields = generated.fields;
  return fields.tanh().square().mean({2, 3}).add(1e-3).sqrt().sum(1).mean().add(
      fields.abs().sub(kLinearRange).relu().square().mean(), 5);
}

/// Mao et al., "Mode Seeking Generative Adversarial Networks", 2019, for each field on its own.
at::Tensor mode_seeking_loss(GeneratedBatch& generated) {
  return generated.fields.tanh()
      .sub(generated.other_fields.tanh())
      .abs()
      .mean({0, 2, 3})
      .add(0.01)
      .reciprocal()
      .mean();
}

/// Those that stand out least on real images, numbered through all the targets.
std::vector<Index> least_covered_neurons(const TargetModels& targets, data::ImageView real,
                                         Index count) {
  std::vector<float> highest;
  for (const oracle::Graph& graph : targets.graphs) {
    const oracle::Probe probe(oracle::NeuronGraph(graph), oracle::NeuronScaling::fuzzgan,
                              "a target");
    const RowVector own = probe.read(real).scaled.colwise().maxCoeff();
    highest.insert(highest.end(), own.begin(), own.end());
  }
  const std::vector<std::size_t> rows =
      oracle::least_rows(Eigen::Map<Vector>(highest.data(), std::ssize(highest)), count);
  return {rows.begin(), rows.end()};
}

}  // namespace

int editor_batch(data::ImageShape shape) { return shape.is_large() ? 24 : 48; }

TrainedEditor train_editor(const data::ImageSet& real, const std::vector<std::string>& class_names,
                           const TargetModels& targets, const TrainedEditor* start,
                           const EditorOptions& options, Monitor& monitor) {
  const Random random = Random(options.seed).fork("editor");
  const EditorLayout layout{real.images.shape.channels, static_cast<int>(class_names.size())};
  const data::ImageShape seen{kDiscriminatorSide, kDiscriminatorSide, layout.channels};
  const data::ImageSet some = data::sample_of(real, kCheckedImages, random);
  data::TrainingProgress progress(options.budget, options.journal, monitor);

  const TargetNetworks networks = target_networks(targets.graphs, some, options.reduced_precision);
  // With no error to pull against it, the full weight would leave edits too mild to matter.
  std::vector<WeightedTerm> terms{{"size", networks.empty() ? 0.07 : 0.2, term_of(size_loss)},
                                  {"mode seeking", 0.2, term_of(mode_seeking_loss)}};
  std::vector<Index> neurons;
  if (!networks.empty()) terms.push_back({"error", 1, misclassification_loss(networks, 0)});
  if (networks.size() == 2) terms.push_back({"disagreement", 1, disagreement_loss(networks)});
  if (!networks.empty() && options.uses_coverage) {
    neurons = least_covered_neurons(targets, some.images, layout.latent_size());
    terms.push_back({"neuron", 0.5, neuron_loss(networks)});
  }

  AcganState first{
      layout.make_network(random.fork("generator")),
      make_discriminator({seen, layout.class_count, 0, 32}, random.fork("discriminator"))};
  if (start != nullptr) {
    first.generator = with_weights_of(start->editor.onnx(), std::move(first.generator));
    first.discriminator = with_weights_of(start->discriminator, std::move(first.discriminator));
  }
  Adversaries adversaries(
      first, real, layout.class_count,
      std::make_unique<ImageToEdit>(layout, seen, std::ssize(networks), neurons),
      {.batch = editor_batch(real.images.shape),
       .generator_rate = 0.04 * options.rate_factor,
       .discriminator_rate = 5e-4 * options.rate_factor,
       .momentum = 0.5,
       .adversarial_weight = options.uses_discriminator ? 0.3 : 0,
       .reduced_precision = options.reduced_precision},
      progress.own(random));
  oracle::restore(adversaries.training_state(), options.journal);
  const auto keep_state = [&] { oracle::keep(adversaries.training_state(), options.journal); };
  for (; progress.goes_on(keep_state); progress.count_step()) {
    monitor.progress("editor", progress.done(), fmt::format("step {}", progress.steps()));
    adversaries.step(terms, std::min(1.0, 2 * (1.03 - progress.done())));
    adversaries.update_average(0.2);
  }
  monitor.progress("editor", 1, fmt::format("step {}", progress.steps()));

  const AcganState last = adversaries.state(progress.steps());
  TrainedEditor trained{{oracle::to_onnx(last.generator), layout, "the editor"},
                        oracle::to_onnx(last.discriminator),
                        class_names,
                        targets.names,
                        last.steps};
  trained.health = health_of(trained.editor, some, random.fork("health"));
  return trained;
}

}  // namespace faultline::gan
