#include "gan/editor_training.hpp"

#include <ATen/ops/adaptive_avg_pool2d.h>
#include <ATen/ops/zeros_like.h>
#include <fmt/format.h>
#include <torch/csrc/autograd/autograd.h>

#include "core/ranks.hpp"
#include "data/sets.hpp"
#include "data/transforms.hpp"
#include "gan/fault_losses.hpp"
#include "gan/field_editing.hpp"
#include "gan/generator.hpp"
#include "gan/single_threaded.hpp"
#include "gan/trainable.hpp"
#include "oracle/graph/onnx_writer.hpp"
#include "oracle/graph/runtime.hpp"
#include "oracle/training/layers.hpp"

namespace faultline::gan {
namespace {

constexpr int kDiscriminatorSide = 32;
constexpr std::size_t kCheckedImages = 64;
constexpr float kFurtherKindChance = 0.25F;
/// A field is pushed back from where its tanh is flat.
constexpr float kLinearRange = 1.5F;

/// A batch is split into so many equal shards, which threads compute independently.
int shard_count(data::ImageShape shape) {
  if (oracle::is_on_gpu()) return 1;
  return shape.is_large() ? 6 : 4;
}

/// The waves that do not count get their gradients too, so that they can overtake the others.
at::Tensor fields_of(const at::Tensor& heights) {
  const at::Tensor highest = std::get<1>(heights.abs().topk(kWavesPerField));
  return heights.sub(heights.detach().scatter(2, highest, 0))
      .matmul(oracle::to_tensor(wave_basis(), {data::kFieldArea}))
      .unflatten(2, {data::kFieldSide, data::kFieldSide});
}

data::Fields some_kinds(int channels, Random& random) {
  const std::vector<data::Fields> kinds = data::field_kinds(channels);
  const std::size_t sure = random.below(kinds.size());
  data::Fields kept;
  for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
    if (kind == sure || random.uniform() < kFurtherKindChance)
      kept.insert(kept.end(), kinds[kind].begin(), kinds[kind].end());
  }
  return kept;
}

at::Tensor resized_for_discriminator(const at::Tensor& pixels) {
  return at::adaptive_avg_pool2d(pixels, {kDiscriminatorSide, kDiscriminatorSide});
}

/// A sum of each field's size, so that fields which do not pay stay at zero.
at::Tensor size_loss(const at::Tensor& fields) {
  return fields.tanh().square().mean({2, 3}).add(1e-3).sqrt().sum(1).mean().add(
      fields.abs().sub(kLinearRange).relu().square().mean(), 5);
}

/// Mao et al., "Mode Seeking Generative Adversarial Networks", 2019, for each field on its own.
at::Tensor mode_seeking_loss(const at::Tensor& fields, const at::Tensor& other_fields) {
  return fields.tanh().sub(other_fields.tanh()).abs().mean({0, 2, 3}).add(0.01).reciprocal().mean();
}

/// The editor's small network runs on the whole batch. The costly part, which is to edit the images
/// and to run the targets and the discriminator on them, is done in shards.
class EditorTrainer {
 public:
  /// `some` real images calibrate the targets' terms.
  EditorTrainer(EditorLayout layout, const oracle::Graph& network, const TargetModels& targets,
                const data::ImageSet& some, const EditorOptions& options)
      : generator(network, 0.5, options.reduced_precision),
        layout_(layout),
        targets_(target_networks(targets.graphs, some, options.reduced_precision)) {
    if (targets_.empty()) return;
    terms_ = editing_terms(targets_, options.uses_coverage);
    if (options.uses_coverage)
      neurons_ = least_covered_neurons(targets.graphs, some.images, layout.latent_size());
  }

  /// One simultaneous step of both networks.
  void step(data::ImageSet real, Random random, double rate_factor,
            const SingleThreadedTorch& threads) {
    const EditedBatch batch = draw_edits(std::move(real), random);
    std::vector<Shard> shards(shard_count(batch.real.images.shape));
    const std::size_t size = batch.real.count() / shards.size();
    threads.in_parallel(shards.size(),
                        [&](std::size_t i) { shards[i] = run_shard(batch, i * size, size); });

    // Multiplying the fields by a shard's gradient passes that on to the editor.
    const double share = 1 / static_cast<double>(shards.size());
    const std::vector<at::Tensor> fields = batch.fields.chunk(std::ssize(shards));
    at::Tensor loss = mode_seeking_loss(batch.fields, batch.other_fields).mul(0.2);
    for (std::size_t i = 0; i < shards.size(); ++i)
      loss = loss.add(fields[i].mul(shards[i].field_gradient).sum().add(shards[i].loss), share);
    generator.adam.step(generator.adam.gradients_of(loss), 0.04 * rate_factor);

    if (!discriminator) return;
    std::vector<at::Tensor> means;
    for (const at::Tensor& parameter : discriminator->network.parameters()) {
      const at::Tensor mean = at::zeros_like(parameter);
      for (const Shard& shard : shards)
        mean.add_(shard.discriminator_gradients[means.size()], share);
      means.push_back(mean);
    }
    discriminator->adam.step(means, 5e-4 * rate_factor);
  }

  [[nodiscard]] oracle::TrainingState training_state() const {
    oracle::TrainingState state = generator.training_state();
    if (discriminator) state.merge(discriminator->training_state());
    return state;
  }

  AveragedGenerator generator;
  std::optional<Discriminator> discriminator;

 private:
  struct EditedBatch {
    data::ImageSet real;
    std::vector<Target> targets;
    data::Fields kinds;
    at::Tensor fields;        ///< Before their tanh.
    at::Tensor other_fields;  ///< For other latent vectors.
  };

  struct Shard {
    at::Tensor loss;
    at::Tensor field_gradient;
    std::vector<at::Tensor> discriminator_gradients;
  };

  /// Each batch gets a few kinds of field, so that every kind learns to work alone, as a weakness
  /// needs it to. For the same reason, half of the edits are coarse.
  EditedBatch draw_edits(data::ImageSet real, Random& random) const {
    const auto count = static_cast<Index>(real.count());
    const Matrix latents = sample_latents(count, layout_.latent_size(), random);
    EditedBatch batch{.real = std::move(real), .kinds = some_kinds(layout_.channels, random)};
    std::vector<int> aims(count);
    for (Index row = 0; row < count; ++row) {
      aims[row] = static_cast<int>(random.below(kAims));
      // The greatest value of a latent vector picks its neuron.
      const std::size_t pick = top_class(latents, row);
      batch.targets.push_back({.model = targets_.size() == 2 ? aims[row] : 0,
                               .neuron = neurons_.empty() ? 0 : neurons_[pick % neurons_.size()]});
    }
    Matrix kept = Matrix::Ones(count, data::kFieldArea);
    kept.topRightCorner(count / 2, data::kFieldArea - kCoarseWaves).setZero();
    const auto fields_for = [&](const Matrix& these) {
      const Matrix input = layout_.input(batch.real, these, aims);
      const at::Tensor heights =
          generator.network.forward(oracle::to_tensor(input, {input.cols()}))[0];
      return fields_of(heights.mul(oracle::to_tensor(kept, {1, data::kFieldArea})));
    };
    batch.fields = fields_for(latents);
    batch.other_fields = fields_for(sample_latents(count, layout_.latent_size(), random));
    return batch;
  }

  /// Several threads call it at once, so it leaves no gradients in the weights.
  [[nodiscard]] Shard run_shard(const EditedBatch& batch, Index first, Index size) const {
    const auto rows_of = [&](const auto& all) {
      return std::vector(all.begin() + first, all.begin() + first + size);
    };
    const data::ImageView images = batch.real.images.view().slice(first, size);
    const at::Tensor real =
        oracle::to_tensor(data::to_planar(images), oracle::planar_shape(images.shape));
    const at::Tensor fields = batch.fields.detach().narrow(0, first, size).requires_grad_();
    GeneratedBatch edited(edited_by_fields(real, fields.tanh(), batch.kinds),
                          rows_of(batch.real.labels), rows_of(batch.targets));

    // With no error to pull against it, the full weight would leave edits too mild to matter.
    at::Tensor loss = size_loss(fields).mul(targets_.empty() ? 0.07 : 0.2);
    for (const auto& [name, weight, term] : terms_) loss = loss.add(term->loss(edited), weight);
    std::vector<at::Tensor> discriminator_gradients;
    if (discriminator) {
      const at::Tensor fake = resized_for_discriminator(edited.pixels());
      const at::Tensor own_loss =
          discriminator->own_loss(resized_for_discriminator(real), fake, edited.labels());
      discriminator_gradients =
          torch::autograd::grad({own_loss}, discriminator->network.parameters());
      loss = loss.add(discriminator->generator_loss(fake, edited.labels(), 0.01), 0.3);
    }
    return {loss.detach(), torch::autograd::grad({loss}, {fields})[0], discriminator_gradients};
  }

  EditorLayout layout_;
  TargetNetworks targets_;
  std::vector<WeightedTerm> terms_;
  std::vector<Index> neurons_;
};

/// Another kind of CPU may round otherwise, so all ranks take the first one's network.
std::string onnx_of_first_rank(const oracle::TorchGraph& network) {
  return ranks::gather(oracle::to_onnx(network.snapshot()))[0];
}

}  // namespace

int editor_batch(data::ImageShape shape) { return shape.is_large() ? 24 : 48; }

TrainedEditor train_editor(const data::ImageSet& real, const std::vector<std::string>& class_names,
                           const TargetModels& targets, const TrainedEditor* start,
                           const EditorOptions& options, Monitor& monitor) {
  const Random random = Random(options.seed).fork("editor");
  const EditorLayout layout{real.images.shape.channels, static_cast<int>(class_names.size())};
  const data::ImageSet some = data::sample_of(real, kCheckedImages, random);
  data::TrainingProgress progress(options.budget, options.journal, monitor);

  oracle::Graph network = layout.make_network(random.fork("generator"));
  if (start != nullptr) network = with_weights_of(start->editor.onnx(), std::move(network));
  EditorTrainer trainer(layout, network, targets, some, options);
  std::string discriminator = start != nullptr ? start->discriminator : "";
  if (options.uses_discriminator) {
    const data::ImageShape seen{kDiscriminatorSide, kDiscriminatorSide, layout.channels};
    network = make_discriminator({seen, layout.class_count, 0, 32}, random.fork("discriminator"));
    if (!discriminator.empty()) network = with_weights_of(discriminator, std::move(network));
    trainer.discriminator.emplace(network, layout.class_count, options.reduced_precision)
        .network.set_trainable(true);
  }

  const int batch = editor_batch(real.images.shape);
  Shuffler shuffler(real.count(), random.fork("order"));
  shuffler.next(progress.steps() * batch);  // The rows that were used before resuming.
  oracle::restore(trainer.training_state(), options.journal);
  const auto keep_state = [&] { oracle::keep(trainer.training_state(), options.journal); };
  for (const SingleThreadedTorch threads; progress.goes_on(keep_state); progress.count_step()) {
    monitor.progress("editor", progress.done(), fmt::format("step {}", progress.steps()));
    trainer.step(real.select(shuffler.next(batch)), random.fork("step", progress.steps()),
                 options.rate_factor * rate_decay(progress.done()), threads);
    trainer.generator.update_average(0.2);
  }
  monitor.progress("editor", 1, fmt::format("step {}", progress.steps()));

  if (trainer.discriminator) discriminator = onnx_of_first_rank(trainer.discriminator->network);
  const Editor editor(onnx_of_first_rank(trainer.generator.average), layout, "the editor");
  return {editor,        discriminator,    class_names,
          targets.names, progress.steps(), health_of(editor, some, random.fork("health"))};
}

}  // namespace faultline::gan
