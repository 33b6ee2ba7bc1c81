#include "gan/acgan.hpp"

#include <ATen/ops/binary_cross_entropy_with_logits.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/cross_entropy_loss.h>
#include <ATen/ops/softplus.h>
#include <c10/core/GradMode.h>
#include <fmt/format.h>

#include "gan/generator.hpp"
#include "gan/loss_term.hpp"
#include "oracle/graph/torch_graph.hpp"
#include "oracle/training/adam.hpp"
#include "oracle/training/fit.hpp"
#include "oracle/training/layers.hpp"

namespace faultline::gan {
namespace {

using oracle::Adam;
using oracle::TorchGraph;

std::vector<at::Tensor> joined(std::vector<at::Tensor> a, const std::vector<at::Tensor>& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

class Trainer {
 public:
  Trainer(const data::ImageSet& real, const NetworkSizes& sizes, const AcganOptions& options,
          const data::Random& random)
      : real_(real),
        sizes_(sizes),
        options_(options),
        random_(random.fork("latents")),
        shuffler_(real.count(), random.fork("order")),
        generator_(make_generator(sizes, random.fork("generator")), options.reduced_precision),
        average_(generator_.snapshot()),
        discriminator_(make_discriminator(sizes, random.fork("discriminator")),
                       options.reduced_precision),
        encoder_(make_encoder(sizes, random.fork("encoder")), options.reduced_precision),
        warm_up_adam_(joined(generator_.parameters(), encoder_.parameters()), 0.9, 0.99),
        generator_adam_(generator_.parameters(), 0, 0.99),
        discriminator_adam_(discriminator_.parameters(), 0, 0.99) {
    generator_.set_trainable(true);
    encoder_.set_trainable(true);
  }

  std::string warm_up_step() {
    const Batch batch = next_batch();
    const at::Tensor posterior =
        encoder_.forward(at::cat({batch.pixels.flatten(1), batch.one_hot}, 1))[0];
    const at::Tensor mean = posterior.slice(1, 0, sizes_.latent);
    const at::Tensor log_variance = posterior.slice(1, sizes_.latent).clamp_max(8);
    const at::Tensor latents = mean.add(noise().mul(log_variance.mul(0.5).exp()));
    const at::Tensor logits = generator_.forward(at::cat({latents, batch.one_hot}, 1), true)[0];
    const at::Tensor error =
        at::binary_cross_entropy_with_logits(logits, batch.pixels, {}, {}, at::Reduction::Sum);
    const at::Tensor divergence =
        mean.square().add(log_variance.exp()).sub(log_variance).sub(1).sum().mul(0.5);
    const at::Tensor loss = error.add(divergence).div(options_.batch);
    warm_up_adam_.minimise(loss, options_.generator_rate);
    update_average(0.1);
    return fmt::format("warming up, loss {:.1f}", loss.item().toDouble());
  }

  /// `pace` scales the learning rates.
  std::string adversarial_step(const std::vector<LossTerm*>& terms, double pace) {
    const Batch batch = next_batch();
    const at::Tensor labels = oracle::to_tensor(batch.classes);
    const auto realness = [&](const at::Tensor& logits) {
      return logits.select(1, 0).add(logits.gather(1, labels.add(1).unsqueeze(1)).squeeze(1));
    };
    const auto class_error = [&](const at::Tensor& logits) {
      return at::cross_entropy_loss(logits.slice(1, 1 + sizes_.class_count), labels);
    };
    const Drawn drawn{generator_.forward(at::cat({noise(), batch.one_hot}, 1), true)[0].sigmoid(),
                      batch.classes};

    discriminator_.set_trainable(true);
    const auto seen =
        discriminator_.forward(at::cat({batch.pixels, drawn.pixels.detach()}))[0].chunk(2);
    const at::Tensor discriminator_loss = at::softplus(realness(seen[0]).neg())
                                              .add(at::softplus(realness(seen[1])))
                                              .mean()
                                              .add(class_error(seen[0]));
    discriminator_adam_.minimise(discriminator_loss, options_.discriminator_rate * pace);

    discriminator_.set_trainable(false);
    const at::Tensor judged = discriminator_.forward(drawn.pixels)[0];
    at::Tensor loss =
        at::softplus(realness(judged).neg()).mean().add(class_error(judged), options_.class_weight);
    for (LossTerm* term : terms) loss = loss.add(term->loss(drawn));
    generator_adam_.minimise(loss, options_.generator_rate * pace);
    update_average(std::max(0.002, 10.0 / ++adversarial_steps_));
    return fmt::format("discriminator loss {:.2f}", discriminator_loss.item().toDouble());
  }

  /// Averaged weights need batch statistics of their own, so they are estimated afresh. A private
  /// random stream keeps checkpoints from changing the training.
  AcganState state(std::int64_t steps) const {
    const c10::NoGradGuard no_gradients;
    const TorchGraph settled(average_.snapshot());
    data::Random random = random_.fork("statistics");
    std::vector<int> classes(128);
    for (int pass = 0; pass < 60; ++pass) {
      for (int& label : classes) label = real_.labels[random.below(real_.count())];
      const Matrix input = conditioned(draw_latents(std::ssize(classes), sizes_.latent, random),
                                       classes, sizes_.class_count);
      std::ignore = settled.forward(oracle::to_tensor(input, {input.cols()}), true);
    }
    return {settled.snapshot(), discriminator_.snapshot(), steps};
  }

 private:
  struct Batch {
    at::Tensor pixels;
    at::Tensor one_hot;
    std::vector<int> classes;
  };

  Batch next_batch() {
    data::ImageSet set = real_.select(shuffler_.next(options_.batch));
    if (options_.augment) set.images = data::augmented_as_diffgan(set.images, random_);
    return {
        oracle::to_tensor(data::to_planar(set.images), oracle::planar_shape(sizes_.image)),
        oracle::to_tensor(conditioned(Matrix(options_.batch, 0), set.labels, sizes_.class_count),
                          {sizes_.class_count}),
        set.labels};
  }

  at::Tensor noise() {
    return oracle::to_tensor(draw_latents(options_.batch, sizes_.latent, random_), {sizes_.latent});
  }

  void update_average(double weight) {
    const c10::NoGradGuard no_gradients;
    for (std::size_t i = 0; i < average_.parameters().size(); ++i) {
      average_.parameters()[i].lerp_(generator_.parameters()[i], std::min(1.0, weight));
    }
  }

  const data::ImageSet& real_;
  NetworkSizes sizes_;
  AcganOptions options_;
  data::Random random_;
  oracle::Shuffler shuffler_;
  TorchGraph generator_;
  TorchGraph average_;
  TorchGraph discriminator_;
  TorchGraph encoder_;
  Adam warm_up_adam_;
  Adam generator_adam_;
  Adam discriminator_adam_;
  int adversarial_steps_ = 0;
};

}  // namespace

AcganState train_acgan(const data::ImageSet& real, const NetworkSizes& sizes,
                       const AcganOptions& options, const std::vector<LossTerm*>& terms,
                       const data::Random& random, data::Monitor& monitor,
                       const std::function<void(const AcganState&)>& checkpoint) {
  const data::Stopwatch clock;
  data::Stopwatch since_checkpoint;
  Trainer trainer(real, sizes, options, random);
  std::string losses;
  for (std::int64_t step = 0;; ++step) {
    const double done = options.budget.spent(step, clock.seconds());
    monitor.progress("generator", done, fmt::format("step {}, {}", step, losses));
    if (done >= 1 || monitor.stop_requested()) return trainer.state(step);
    if (since_checkpoint.seconds() >= options.checkpoint_seconds) {
      checkpoint(trainer.state(step));
      since_checkpoint = {};
    }
    losses = done < options.warm_up
                 ? trainer.warm_up_step()
                 : trainer.adversarial_step(terms, std::min(1.0, 2 * (1.03 - done)));
  }
}

}  // namespace faultline::gan
