#include "oracle/training/fit.hpp"

#include <ATen/ops/avg_pool2d.h>
#include <ATen/ops/cross_entropy_loss.h>
#include <ATen/ops/randn_like.h>
#include <fmt/format.h>

#include "oracle/graph/runtime.hpp"
#include "oracle/graph/torch_graph.hpp"
#include "oracle/training/adam.hpp"
#include "oracle/training/blends.hpp"
#include "oracle/training/checkpoint.hpp"
#include "oracle/training/layers.hpp"

namespace faultline::oracle {
namespace {

/// Each kernel, with a mask that is zero on its smallest weights.
std::vector<std::pair<at::Tensor, at::Tensor>> pruning_masks(const TorchGraph& network,
                                                             const FitOptions& options) {
  std::vector<std::pair<at::Tensor, at::Tensor>> masks;
  for (const at::Tensor& parameter : network.parameters()) {
    const at::Tensor sizes = parameter.detach().abs();
    auto dropped = static_cast<std::int64_t>(options.prune * static_cast<float>(sizes.numel()));
    const std::int64_t zeros = sizes.eq(0).sum().item().toLong();
    if (options.keeps_pruning && 10 * zeros > sizes.numel()) dropped = std::max(dropped, zeros);
    if (parameter.dim() < 2 || dropped == 0) continue;
    masks.emplace_back(parameter.detach(),
                       sizes.gt(std::get<0>(sizes.flatten().kthvalue(dropped))));
  }
  return masks;
}

/// Changes that people see through: blur, gamma, contrast, brightness and noise.
at::Tensor with_photometric_jitter(at::Tensor pixels, Random& random) {
  const auto amounts = [&](float low, float high, float share = 1) {
    Matrix values(pixels.size(0), 1);
    for (float& value : values.reshaped())
      value = random.uniform() < share ? random.uniform(low, high) : 0;
    return to_tensor(values, {1, 1, 1});
  };
  if (std::min(pixels.size(2), pixels.size(3)) >= 3)
    pixels = pixels.lerp(at::avg_pool2d(pixels, 3, 1, 1, false, false), amounts(0, 1, 0.4F));
  pixels = pixels.clamp_min(1e-5).log_().mul_(amounts(-0.7F, 0.7F).exp()).exp_();
  pixels.mul_(amounts(0.75F, 1.1F));
  pixels.add_(amounts(-0.1F, 0.1F));
  const at::Tensor noise = amounts(0, 1.2F, 0.5F).mul(pixels.std({1, 2, 3}, false, true));
  return pixels.addcmul_(at::randn_like(pixels), noise).clamp_(0, 1);
}

}  // namespace

Fitted fit(Graph graph, const data::ImageSet& images, const FitOptions& options, Random random,
           Monitor& monitor) {
  data::TrainingProgress progress(options.budget, options.journal, monitor);
  random = progress.own(random);
  seed_torch(random.bits());
  TorchGraph network(std::move(graph), options.reduced_precision);
  network.set_trainable(true);
  Adam adam(network.parameters(), 0.9, 0.99, 0.02);
  Shuffler shuffler(images.count(), random.fork("order"));
  const auto masks = pruning_masks(network, options);
  const TrainingState state{{"weights", network.weights()}, {"adam", adam.state()}};
  restore(state, options.journal);
  const std::int64_t first_step = progress.steps();
  double average_loss = 0;
  int tenths = first_step > 0 ? static_cast<int>(10 * progress.done()) : 0;
  for (;; progress.count_step()) {
    for (const auto& [kernel, mask] : masks) kernel.mul_(mask);
    const std::int64_t step = progress.steps();
    const double done = progress.done();
    monitor.progress(options.stage, done, fmt::format("step {}, loss {:.3f}", step, average_loss));
    if (options.checkpoint && step > 0 && static_cast<int>(10 * done) > tenths) {
      tenths = static_cast<int>(10 * done);
      options.checkpoint(network.snapshot(), step);
    }
    if (!progress.goes_on([&] { keep(state, options.journal); })) break;
    const data::ImageSet batch = images.select(shuffler.next(options.batch));
    std::vector<data::Pose> poses(batch.count());
    // Resampling blurs, so some images are left as they are.
    for (data::Pose& pose : poses) {
      if (random.below(4) != 0) pose = options.poses.draw(random);
    }
    at::Tensor input = to_tensor(data::to_planar(data::posed(batch.images, poses)),
                                 planar_shape(batch.images.shape));
    at::Tensor targets = to_tensor(batch.labels);
    if (options.blends > 0) {
      const Shape classes = network.graph().shape(network.graph().outputs()[0].second);
      const SoftBatch soft =
          with_blends(input, batch.labels, static_cast<int>(classes[0]), options.blends, random);
      input = soft.pixels;
      targets = soft.targets;
    }
    if (options.tones) input = with_photometric_jitter(input, random);
    const at::Tensor loss = at::cross_entropy_loss(network.forward(input, true)[0], targets);
    adam.minimise(loss, options.learning_rate * std::min(0.05 + 10 * done, 1 - done));
    average_loss += (loss.item().toDouble() - average_loss) *
                    std::max(0.02, 1 / static_cast<double>(step - first_step + 1));
  }
  return {network.snapshot(), progress.steps()};
}

}  // namespace faultline::oracle
