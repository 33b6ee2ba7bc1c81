#include "gan/adversaries.hpp"

#include <ATen/ops/linspace.h>
#include <ATen/ops/stack.h>

#include "data/transforms.hpp"
#include "gan/generator.hpp"
#include "oracle/training/layers.hpp"

namespace faultline::gan {
namespace {

class NoiseToImage final : public GeneratorTask {
 public:
  NoiseToImage(int class_count, TargetEncoding encoding)
      : class_count_(class_count), encoding_(encoding) {}

  GeneratedBatch generate(const oracle::TorchGraph& generator, const RealBatch& real,
                          Random& random) const override {
    const std::vector<int>& classes = real.set.labels;
    const Index width = generator.graph().shape(oracle::Graph::kInput)[0];
    const Matrix latents = sample_latents(
        std::ssize(classes), width - class_count_ - encoding_.input_size() + encoding_.gene_count(),
        random);
    std::vector<Target> targets;
    for (Index row = 0; encoding_.models > 0 && row < latents.rows(); ++row)
      targets.push_back(encoding_.chosen_by(latents, row, classes[row]));
    const at::Tensor input =
        oracle::to_tensor(conditioned(latents, classes, class_count_, encoding_), {width});
    return {generator.forward(input, targets.empty())[0].sigmoid(), classes, targets, real.pixels};
  }

 private:
  int class_count_;
  TargetEncoding encoding_;
};

/// One shift of up to a tenth of the side for all; and for each a brightness, a contrast, and a
/// hidden patch of up to half the side.
at::Tensor jittered(const at::Tensor& pixels, Random& random) {
  const auto shift = [&](std::int64_t side) {
    return static_cast<std::int64_t>(random.below(2 * (side / 10) + 1)) - side / 10;
  };
  const auto amounts = [&](float low, float high) {
    Matrix values(pixels.size(0), 1);
    for (float& value : values.reshaped()) value = random.uniform(low, high);
    return oracle::to_tensor(values, {1, 1, 1});
  };
  const at::Tensor moved = pixels.roll({shift(pixels.size(2)), shift(pixels.size(3))}, {2, 3});
  const at::Tensor middles = amounts(0.4F, 0.6F);
  const at::Tensor toned = middles.addcmul(moved.sub(0.5), amounts(0.8F, 1.2F));
  const auto band = [&](std::int64_t side) {
    const at::Tensor places = at::linspace(0, 1, side, pixels.options());
    return places.sub(amounts(0, 1)).abs().lt(0.25);
  };
  const at::Tensor rows = band(pixels.size(2)).transpose(2, 3);
  return toned.masked_fill(rows.logical_and(band(pixels.size(3))), 0.5);
}

}  // namespace

std::unique_ptr<GeneratorTask> noise_to_image(int class_count, TargetEncoding encoding) {
  return std::make_unique<NoiseToImage>(class_count, encoding);
}

Adversaries::Adversaries(const AcganState& start, const data::ImageSet& real, int class_count,
                         std::unique_ptr<GeneratorTask> task, const AcganOptions& options,
                         const Random& random)
    : real_(real),
      task_(std::move(task)),
      options_(options),
      random_(random.fork("latents")),
      shuffler_(real.count(), random.fork("order")),
      generator_(start.generator, options.momentum, options.reduced_precision),
      discriminator_(start.discriminator, class_count, options.reduced_precision) {}

RealBatch Adversaries::next_batch() {
  data::ImageSet set = real_.select(shuffler_.next(options_.batch));
  if (options_.augment) set.images = data::augmented_as_diffgan(set.images, random_);
  at::Tensor pixels =
      oracle::to_tensor(data::to_planar(set.images), oracle::planar_shape(set.images.shape));
  return {std::move(set), std::move(pixels)};
}

std::vector<float> Adversaries::step(const std::vector<WeightedTerm>& terms, double rate_factor) {
  const RealBatch batch = next_batch();
  const at::Tensor labels = oracle::to_tensor(batch.set.labels);
  GeneratedBatch generated = task_->generate(generator_.network, batch, random_);
  // With the same draws for both, the jitter itself tells the discriminator nothing.
  Random same_draws = random_;
  const at::Tensor real = jitters_ ? jittered(batch.pixels, same_draws) : batch.pixels;
  const at::Tensor fake = jitters_ ? jittered(generated.pixels(), random_) : generated.pixels();

  std::vector<at::Tensor> losses{
      discriminator_.step(real, fake, labels, options_.discriminator_rate * rate_factor),
      discriminator_.generator_loss(fake, labels, options_.class_weight)};
  at::Tensor total = losses.back();
  for (const auto& [name, weight, term] : terms)
    total = total.add(losses.emplace_back(term->loss(generated)), weight);
  generator_.adam.minimise(total, options_.generator_rate * rate_factor);
  return oracle::to_weight(at::stack(losses)).values;
}

AcganState Adversaries::state(std::int64_t steps) const {
  return {generator_.average.snapshot(), discriminator_.network.snapshot(), steps};
}

oracle::TrainingState Adversaries::training_state() const {
  oracle::TrainingState state = generator_.training_state();
  state.merge(discriminator_.training_state());
  return state;
}

}  // namespace faultline::gan
