#include "gan/adversaries.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/cross_entropy_loss.h>
#include <ATen/ops/linspace.h>
#include <ATen/ops/softplus.h>
#include <ATen/ops/stack.h>
#include <c10/core/GradMode.h>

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
      class_count_(class_count),
      task_(std::move(task)),
      options_(options),
      random_(random.fork("latents")),
      shuffler_(real.count(), random.fork("order")),
      generator_(start.generator, options.reduced_precision),
      average_(start.generator),
      discriminator_(start.discriminator, options.reduced_precision),
      generator_adam_(generator_.parameters(), options.momentum, 0.99),
      discriminator_adam_(discriminator_.parameters(), 0, 0.99) {
  generator_.set_trainable(true);
}

RealBatch Adversaries::next_batch() {
  data::ImageSet set = real_.select(shuffler_.next(options_.batch));
  if (options_.augment) set.images = data::augmented_as_diffgan(set.images, random_);
  at::Tensor pixels =
      oracle::to_tensor(data::to_planar(set.images), oracle::planar_shape(set.images.shape));
  return {std::move(set), std::move(pixels)};
}

std::array<at::Tensor, 2> Adversaries::contest(const RealBatch& real, const at::Tensor& generated,
                                               double pace) {
  const at::Tensor labels = oracle::to_tensor(real.set.labels);
  const auto realness = [&](const at::Tensor& logits) {
    return logits.select(1, 0).add(logits.gather(1, labels.add(1).unsqueeze(1)).squeeze(1));
  };
  const auto class_error = [&](const at::Tensor& logits) {
    return at::cross_entropy_loss(logits.slice(1, 1 + class_count_), labels);
  };
  at::Tensor fake = task_->shown(generated, random_);
  at::Tensor genuine = task_->shown(real.pixels, random_);
  if (jitters_) {
    // With the same draws for both, the jitter itself tells the discriminator nothing.
    Random draws = random_;
    genuine = jittered(genuine, draws);
    fake = jittered(fake, random_);
  }
  discriminator_.set_trainable(true);
  const auto seen = discriminator_.forward(at::cat({genuine, fake.detach()}))[0].chunk(2);
  const at::Tensor own_loss = at::softplus(realness(seen[0]).neg())
                                  .add(at::softplus(realness(seen[1])))
                                  .mean()
                                  .add(class_error(seen[0]));
  discriminator_adam_.minimise(own_loss, options_.discriminator_rate * pace);

  discriminator_.set_trainable(false);
  const at::Tensor judged = discriminator_.forward(fake)[0];
  return {
      own_loss,
      at::softplus(realness(judged).neg()).mean().add(class_error(judged), options_.class_weight)};
}

std::vector<float> Adversaries::step(const std::vector<WeightedTerm>& terms, double pace) {
  const RealBatch real = next_batch();
  GeneratedBatch generated = task_->generate(generator_, real, random_);
  std::vector<at::Tensor> losses(2, real.pixels.new_zeros({}));
  if (options_.adversarial_weight > 0)
    std::ranges::copy(contest(real, generated.pixels(), pace), losses.begin());
  at::Tensor total = losses[1].mul(options_.adversarial_weight);
  for (const auto& [name, weight, term] : terms)
    total = total.add(losses.emplace_back(term->loss(generated)), weight);
  generator_adam_.minimise(total, options_.generator_rate * pace);
  const Matrix values = oracle::to_matrix(at::stack(losses));
  return {values.data(), values.data() + values.size()};
}

void Adversaries::update_average(double share) {
  const c10::NoGradGuard no_gradients;
  for (std::size_t i = 0; i < average_.parameters().size(); ++i)
    average_.parameters()[i].lerp_(generator_.parameters()[i], std::min(1.0, share));
}

AcganState Adversaries::state(std::int64_t steps) const {
  return {average_.snapshot(), discriminator_.snapshot(), steps};
}

oracle::TrainingState Adversaries::training_state() const {
  return {{"generator", generator_.weights()},
          {"average", average_.weights()},
          {"discriminator", discriminator_.weights()},
          {"generator's adam", generator_adam_.state()},
          {"discriminator's adam", discriminator_adam_.state()}};
}

}  // namespace faultline::gan
