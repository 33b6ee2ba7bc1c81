#include "oracle/training/fit.hpp"

#include <ATen/ops/cross_entropy_loss.h>
#include <fmt/format.h>

#include "oracle/graph/torch_graph.hpp"
#include "oracle/training/adam.hpp"
#include "oracle/training/layers.hpp"
#include "oracle/training/runtime.hpp"

namespace faultline::oracle {
namespace {

/// Each kernel, with a mask that is zero on its smallest weights.
std::vector<std::pair<at::Tensor, at::Tensor>> pruning_masks(const TorchGraph& network,
                                                             float share) {
  std::vector<std::pair<at::Tensor, at::Tensor>> masks;
  for (const at::Tensor& parameter : network.parameters()) {
    const auto dropped = static_cast<std::int64_t>(share * static_cast<float>(parameter.numel()));
    if (parameter.dim() < 2 || dropped == 0) continue;
    const at::Tensor sizes = parameter.detach().abs();
    masks.emplace_back(parameter.detach(),
                       sizes.gt(std::get<0>(sizes.flatten().kthvalue(dropped))));
  }
  return masks;
}

}  // namespace

std::vector<std::size_t> Shuffler::next(std::size_t size) {
  std::vector<std::size_t> rows;
  while (rows.size() < size) {
    if (waiting_.empty()) waiting_ = random_.choose(count_, count_);
    rows.push_back(waiting_.back());
    waiting_.pop_back();
  }
  return rows;
}

Fitted fit(Graph graph, const data::ImageSet& images, const FitOptions& options,
           data::Random random, data::Monitor& monitor) {
  const data::Stopwatch clock;
  seed_torch(random.bits());
  TorchGraph network(std::move(graph), options.reduced_precision);
  network.set_trainable(true);
  Adam adam(network.parameters(), 0.9, 0.99, 0.02);
  Shuffler shuffler(images.count(), random.fork("order"));
  const auto masks = pruning_masks(network, options.prune);
  std::int64_t step = 0;
  double average_loss = 0;
  for (;; ++step) {
    for (const auto& [kernel, mask] : masks) kernel.mul_(mask);
    const double done = options.budget.spent(step, clock.seconds());
    monitor.progress(options.stage, done, fmt::format("step {}, loss {:.3f}", step, average_loss));
    if (done >= 1 || monitor.stop_requested()) break;
    const data::ImageSet batch = images.select(shuffler.next(options.batch));
    std::vector<data::Pose> poses(batch.count());
    // Resampling blurs, so some images are left as they are.
    for (data::Pose& pose : poses) {
      if (random.below(4) != 0) pose = options.poses.draw(random);
    }
    const at::Tensor input = to_tensor(data::to_planar(data::posed(batch.images, poses)),
                                       planar_shape(batch.images.shape));
    const at::Tensor loss =
        at::cross_entropy_loss(network.forward(input, true)[0], to_tensor(batch.labels), {},
                               at::Reduction::Mean, -100, options.label_smoothing);
    adam.minimise(loss, options.learning_rate * std::min(0.05 + 10 * done, 1 - done));
    average_loss +=
        (loss.item().toDouble() - average_loss) * std::max(0.02, 1 / static_cast<double>(step + 1));
  }
  return {network.snapshot(), step};
}

}  // namespace faultline::oracle
