#include "gan/field_editing.hpp"

#include <ATen/ops/grid_sampler_2d.h>
#include <ATen/ops/leaky_relu.h>
#include <ATen/ops/linspace.h>
#include <ATen/ops/replication_pad2d.h>
#include <ATen/ops/stack.h>

#include "data/resize.hpp"
#include "oracle/graph/torch_graph.hpp"

namespace faultline::gan {
namespace {

at::Tensor channel_gains(const std::array<float, 3>& gains) {
  return oracle::to_tensor(Eigen::RowVector3f(gains.data()), {3, 1, 1});
}

at::Tensor displaced(const at::Tensor& pixels, const at::Tensor& across, const at::Tensor& down) {
  const auto centres = [&](std::int64_t length) {
    const double last = 1 - 1 / static_cast<double>(length);
    return at::linspace(-last, last, length, pixels.options());
  };
  const at::Tensor grid = at::stack(
      {centres(pixels.size(3)).sub(across.squeeze(1), 2 * data::kMostDisplacement),
       centres(pixels.size(2)).unsqueeze(1).sub(down.squeeze(1), 2 * data::kMostDisplacement)},
      3);
  return at::grid_sampler_2d(pixels, grid, kBilinear, kRepeatEdge, false);
}

/// Each pixel's window, joined by `join`. On few channels that is quicker than LibTorch's pooling.
/// A gradient through it would only refine that of the displacement, so there is none.
template <class Join>
at::Tensor over_windows(const at::Tensor& pixels, std::int64_t window, Join join) {
  at::Tensor x = at::replication_pad2d(pixels.detach(), std::vector(4, window / 2));
  for (const int axis : {2, 3}) {
    at::Tensor joined = x.narrow(axis, 0, pixels.size(axis));
    for (std::int64_t shift = 1; shift < window; ++shift)
      joined = join(joined, x.narrow(axis, shift, pixels.size(axis)));
    x = joined;
  }
  return x;
}

}  // namespace

at::Tensor edited_by_fields(const at::Tensor& pixels, const at::Tensor& fields,
                            const data::Fields& kept) {
  using enum data::Field;
  const data::ImageShape shape{static_cast<int>(pixels.size(2)), static_cast<int>(pixels.size(3)),
                               static_cast<int>(pixels.size(1))};
  // Two matrix products are far quicker than LibTorch's resizing, whose gradient is slow on a CPU.
  const auto filters = data::resizing_filters({data::kFieldSide, data::kFieldSide, 1}, shape,
                                              data::Resizing{.antialias = false});
  const at::Tensor rows = oracle::to_tensor(filters[0], {data::kFieldSide});
  const at::Tensor columns = oracle::to_tensor(filters[1], {data::kFieldSide}).t();
  const auto field = [&](data::Field which) {
    return rows.matmul(fields.narrow(1, static_cast<int>(which), 1)).matmul(columns);
  };
  const std::int64_t window = data::local_window(shape);
  const auto has = [&](data::Field which) {
    return std::ranges::count(kept, static_cast<int>(which)) > 0;
  };

  at::Tensor x = has(across) ? displaced(pixels, field(across), field(down)) : pixels;
  if (has(thickness)) {
    const at::Tensor more = field(thickness);
    const at::Tensor wider =
        over_windows(x, window, [](auto& a, const auto& b) { return a.maximum(b); });
    const at::Tensor thinner =
        over_windows(x, window, [](auto& a, const auto& b) { return a.minimum(b); });
    x = x.addcmul(wider.sub(x.detach()), more.clamp_min(0))
            .addcmul(x.detach().sub(thinner), more.clamp_max(0), data::kMostThinning);
  }
  if (has(sharpness)) {
    const at::Tensor sums =
        over_windows(x, window, [](auto& a, const auto& b) { return a.add(b); });
    x = x.addcmul(x.detach().sub(sums, 1.0 / static_cast<double>(window * window)),
                  at::leaky_relu(field(sharpness), 1 / data::kMostSharpening),
                  data::kMostSharpening);
  }
  if (has(exposure)) x = x.mul(field(exposure).mul(data::kMostStops).exp2());
  x = x.clamp(0, 1);
  if (has(midtones)) x = x.addcmul(x.sub(x.square()), field(midtones), data::kMostMidtones);
  if (has(lift)) x = x.add(field(lift), data::kMostLift);
  if (has(saturation)) {
    x = x.addcmul(x.sub(x.mean(1, true)), field(saturation), data::kMostSaturation);
    x = x.addcmul(x, field(warmth).mul(channel_gains(data::kWarmthGains)));
    x = x.addcmul(x, field(tint).mul(channel_gains(data::kTintGains)));
  }
  return x.clamp(0, 1);
}

}  // namespace faultline::gan
