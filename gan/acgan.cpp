#include "gan/acgan.hpp"

#include <ATen/ops/binary_cross_entropy_with_logits.h>
#include <ATen/ops/cat.h>
#include <c10/core/GradMode.h>
#include <fmt/format.h>

#include "core/ranks.hpp"
#include "gan/adversaries.hpp"
#include "gan/generator.hpp"
#include "oracle/training/checkpoint.hpp"

namespace faultline::gan {
namespace {

using oracle::TorchGraph;

constexpr double kMilestones = 8;

std::vector<at::Tensor> joined(std::vector<at::Tensor> a, const std::vector<at::Tensor>& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

/// Trains the generator as the decoder of a conditional VAE.
class WarmUp {
 public:
  WarmUp(const TorchGraph& generator, const NetworkSizes& sizes, const AcganOptions& options,
         const Random& random, const Random& noise)
      : generator_(generator),
        sizes_(sizes),
        rate_(options.generator_rate),
        random_(noise.fork("posterior")),
        encoder_(make_encoder(sizes, random.fork("encoder")), options.reduced_precision),
        adam_(joined(generator.parameters(), encoder_.parameters()), 0.9, 0.99) {
    encoder_.set_trainable(true);
  }

  double step(const RealBatch& batch) {
    const Index count = std::ssize(batch.set.labels);
    const at::Tensor one_hot = oracle::to_tensor(
        conditioned(Matrix(count, 0), batch.set.labels, sizes_.class_count), {sizes_.class_count});
    const at::Tensor noise =
        oracle::to_tensor(sample_latents(count, sizes_.latent, random_), {sizes_.latent});
    const at::Tensor posterior =
        encoder_.forward(at::cat({batch.pixels.flatten(1), one_hot}, 1))[0];
    const at::Tensor mean = posterior.slice(1, 0, sizes_.latent);
    const at::Tensor log_variance = posterior.slice(1, sizes_.latent).clamp_max(8);
    const at::Tensor latents = mean.add(noise.mul(log_variance.mul(0.5).exp()));
    const at::Tensor logits = generator_.forward(at::cat({latents, one_hot}, 1), true)[0];
    const at::Tensor error =
        at::binary_cross_entropy_with_logits(logits, batch.pixels, {}, {}, at::Reduction::Sum);
    const at::Tensor divergence =
        mean.square().add(log_variance.exp()).sub(log_variance).sub(1).sum().mul(0.5);
    const at::Tensor loss = error.add(divergence).div(count);
    adam_.minimise(loss, rate_);
    return loss.item().toDouble();
  }

  [[nodiscard]] oracle::TrainingState training_state() const {
    return {{"encoder", encoder_.weights()}, {"encoder's adam", adam_.state()}};
  }

 private:
  const TorchGraph& generator_;
  NetworkSizes sizes_;
  double rate_;
  Random random_;
  TorchGraph encoder_;
  oracle::Adam adam_;
};

/// Averaged weights need batch statistics of their own, so they are estimated afresh. A private
/// random stream keeps checkpoints from changing the training.
AcganState with_fresh_statistics(AcganState state, const data::ImageSet& real,
                                 const NetworkSizes& sizes, Random random) {
  const c10::NoGradGuard no_gradients;
  const TorchGraph generator(state.generator);
  std::vector<int> classes(128);
  for (int pass = 0; pass < 60; ++pass) {
    for (int& label : classes) label = real.labels[random.below(real.count())];
    const Matrix input = conditioned(sample_latents(std::ssize(classes), sizes.latent, random),
                                     classes, sizes.class_count);
    std::ignore = generator.forward(oracle::to_tensor(input, {input.cols()}), true);
  }
  state.generator = generator.snapshot();
  return state;
}

}  // namespace

void keep(const AcganState& state, const data::Journal& journal) {
  oracle::keep(state.generator, journal.part("generator"));
  oracle::keep(state.discriminator, journal.part("discriminator"));
  journal.put("steps", static_cast<double>(state.steps));
}

AcganState restored(const AcganState& like, const data::Journal& journal) {
  return {oracle::restored(like.generator, journal.part("generator")),
          oracle::restored(like.discriminator, journal.part("discriminator")),
          static_cast<std::int64_t>(journal.number("steps").value_or(0))};
}

AcganState train_acgan(const AcganState& start, const data::ImageSet& real,
                       const NetworkSizes& sizes, const AcganOptions& options,
                       const std::vector<WeightedTerm>& terms, const Random& random,
                       Monitor& monitor, const std::function<void(const AcganState&)>& checkpoint,
                       const std::function<void(const AcganState&)>& milestone) {
  const data::Journal& journal = options.journal;
  data::TrainingProgress progress(options.budget, journal, monitor);
  Stopwatch since_checkpoint;
  Adversaries networks(start, real, sizes.class_count, noise_to_image(sizes.class_count), options,
                       progress.own(random));
  WarmUp warm_up(networks.generator(), sizes, options, random, progress.own(random));
  oracle::restore(networks.training_state(), journal);
  oracle::restore(warm_up.training_state(), journal);
  double adversarial_steps = journal.number("adversarial steps").value_or(0);
  double passed = std::floor(kMilestones * progress.done());
  const auto keep_state = [&] {
    oracle::keep(networks.training_state(), journal);
    if (adversarial_steps == 0) {
      oracle::keep(warm_up.training_state(), journal);
    } else {
      for (const auto& [name, tensors] : warm_up.training_state()) journal.put(name, "");
    }
    journal.put("adversarial steps", adversarial_steps);
  };
  std::string losses;
  for (;; progress.count_step()) {
    const std::int64_t step = start.steps + progress.steps();
    const double done = progress.done();
    const auto state = [&] {
      return with_fresh_statistics(networks.state(step), real, sizes, random.fork("statistics"));
    };
    monitor.progress("generator", done, fmt::format("step {}, {}", step, losses));
    if (!progress.goes_on(keep_state)) return state();
    if (since_checkpoint.seconds() >= options.checkpoint_seconds) {
      checkpoint(state());
      since_checkpoint = {};
    }
    if (kMilestones * done >= passed + 1) {
      milestone(state());
      passed = std::floor(kMilestones * done);
    }
    if (static_cast<double>(step * options.batch * ranks::count()) >=
        options.plain_passes * static_cast<double>(real.count()))
      networks.begin_jitter();
    if (start.steps == 0 && done < options.warm_up && adversarial_steps == 0) {
      losses = fmt::format("warming up, loss {:.1f}", warm_up.step(networks.next_batch()));
      networks.update_average(0.1);
    } else {
      ++adversarial_steps;
      const double ramp = start.steps > 0 ? adversarial_steps / kRateWarmUpSteps : 1;
      losses = fmt::format("discriminator loss {:.2f}",
                           networks.step(terms, std::min(ramp, rate_decay(done)))[0]);
      networks.update_average(std::max(0.002, 10 / adversarial_steps));
    }
  }
}

}  // namespace faultline::gan
