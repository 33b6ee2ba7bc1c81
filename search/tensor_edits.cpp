#include "search/tensor_edits.hpp"

#include <ATen/ops/affine_grid_generator.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/grid_sampler_2d.h>
#include <ATen/ops/stack.h>

#include <cmath>
#include <functional>

#include "gan/field_editing.hpp"
#include "gan/generator.hpp"
#include "oracle/graph/torch_graph.hpp"

namespace faultline::search {
namespace {

using data::Edit;
using data::Edits;
using SomeEdits = std::span<const Edits>;

constexpr std::uint32_t kGrains = 1 << 16;
/// As far as OpenCV's Gaussian reaches, in deviations.
constexpr double kBlurReach = 4;

/// For each image, what `make` gives for its edits, as a tensor [N, shape...].
template <class Make>
at::Tensor for_each_image(SomeEdits edits, const oracle::Shape& shape, Make make) {
  Matrix rows(edits.size(), oracle::size_of(shape));
  for (Index row = 0; row < rows.rows(); ++row)
    std::ranges::copy(make(edits[row]), rows.row(row).begin());
  return oracle::to_tensor(rows, shape);
}

/// [N, 1, 1, 1].
at::Tensor strengths_of(SomeEdits edits, Edit edit) {
  return for_each_image(edits, {1, 1, 1}, [&](const Edits& own) { return std::array{own[edit]}; });
}

at::Tensor shares_of(SomeEdits edits, Edit edit) { return strengths_of(edits, edit).div(100); }

at::Tensor pixel_places(std::int64_t first, std::int64_t end, const at::Tensor& like) {
  return at::arange(first, end, like.options());
}

at::Tensor in_whole_shades(const at::Tensor& x) { return x.clamp(0, 1).mul(255).round().div(255); }

data::ImageShape shape_of(const at::Tensor& x) {
  return {static_cast<int>(x.size(2)), static_cast<int>(x.size(3)), static_cast<int>(x.size(1))};
}

at::Tensor with_learned(const at::Tensor& x, SomeEdits edits) {
  data::Fields used;
  for (const data::Fields& kind : data::field_kinds(shape_of(x).channels))
    used.insert(used.end(), kind.begin(), kind.end());
  const at::Tensor fields =
      for_each_image(edits, {data::kFieldCount, data::kFieldSide, data::kFieldSide},
                     [](const Edits& own) { return own.learned.values(); });
  return in_whole_shades(gan::edited_by_fields(x, fields, used));
}

at::Tensor with_moves(const at::Tensor& x, SomeEdits edits) {
  const data::ImageShape shape = shape_of(x);
  // LibTorch counts places from -1 to 1, between the frame's edges.
  const Eigen::Matrix3d to_pixels{{shape.width / 2.0, 0, (shape.width - 1) / 2.0},
                                  {0, shape.height / 2.0, (shape.height - 1) / 2.0},
                                  {0, 0, 1}};
  const at::Tensor maps = for_each_image(edits, {2, 3}, [&](const Edits& own) {
    const auto [a, b, c, d, e, f] = data::source_map(own, shape);
    const Eigen::Matrix3d map{{a, b, c}, {d, e, f}, {0, 0, 1}};
    const Eigen::Matrix3d whole = to_pixels.triangularView<Eigen::Upper>().solve(map * to_pixels);
    return std::array{whole(0, 0), whole(0, 1), whole(0, 2), whole(1, 0), whole(1, 1), whole(1, 2)};
  });
  return at::grid_sampler_2d(x, at::affine_grid_generator(maps, x.sizes(), false), gan::kBilinear,
                             shape.channels == 3 ? gan::kMirrorEdge : gan::kRepeatEdge, false);
}

at::Tensor with_cover(const at::Tensor& x, SomeEdits edits) {
  const auto patch = [&](const Edits& own) { return data::hidden_patch(own, shape_of(x)); };
  const auto ends = for_each_image(edits, {4, 1, 1}, patch).split(1, 1);
  const at::Tensor rows = pixel_places(0, x.size(2), x).unsqueeze(1);
  const at::Tensor columns = pixel_places(0, x.size(3), x);
  const at::Tensor in_rows = rows.ge(ends[0]).logical_and(rows.lt(ends[1]));
  const at::Tensor in_columns = columns.ge(ends[2]).logical_and(columns.lt(ends[3]));
  return x.mean({2, 3}, true).where(in_rows.logical_and(in_columns), x);
}

at::Tensor with_exposure(const at::Tensor& x, SomeEdits edits) {
  return x.mul(strengths_of(edits, Edit::exposure).exp2()).clamp(0, 1);
}

at::Tensor with_contrast(const at::Tensor& x, SomeEdits edits) {
  return x.addcmul(x.sub(x.mean({1, 2, 3}, true)), shares_of(edits, Edit::contrast)).clamp(0, 1);
}

at::Tensor with_saturation(const at::Tensor& x, SomeEdits edits) {
  return x.addcmul(x.sub(x.mean(1, true)), shares_of(edits, Edit::saturation)).clamp(0, 1);
}

at::Tensor with_warmth(const at::Tensor& x, SomeEdits edits) {
  if (x.size(1) != 3) return x;
  const at::Tensor gains = oracle::to_tensor(Matrix{{1, 0, -1}}, {3, 1, 1});
  return x.addcmul(x, shares_of(edits, Edit::warmth).mul(gains)).clamp(0, 1);
}

at::Tensor with_haze(const at::Tensor& x, SomeEdits edits) {
  return x.addcmul(x.sub(data::kHazeGrey), shares_of(edits, Edit::haze), -1).clamp(0, 1);
}

/// `filter` gives each image's matrix [N, 1, side, side] for a side. Filters of any width are then
/// one product for the whole batch.
template <class Filter>
at::Tensor filtered(const at::Tensor& x, Filter filter) {
  return filter(x.size(2)).matmul(x).matmul(filter(x.size(3)).transpose(2, 3));
}

at::Tensor with_blur(const at::Tensor& x, SomeEdits edits) {
  const at::Tensor deviations = strengths_of(edits, Edit::blur);
  float widest = 0;
  for (const Edits& own : edits) widest = std::max(widest, own[Edit::blur]);
  const auto reach = static_cast<std::int64_t>(std::ceil(kBlurReach * widest));
  return filtered(x, [&](std::int64_t side) {
    const at::Tensor inside = pixel_places(0, side, x);
    const at::Tensor reached = pixel_places(-reach, side + reach, x);
    const at::Tensor gaps = reached.sub(inside.unsqueeze(1)).div(deviations);
    const at::Tensor weights = gaps.square().mul(-0.5).exp().mul(gaps.abs().le(kBlurReach));
    const at::Tensor sources = reached.clamp(0, side - 1).unsqueeze(1).eq(inside).to(at::kFloat);
    return weights.div(weights.sum(3, true)).matmul(sources);
  });
}

/// Down by each new pixel's area, and up again bilinearly.
at::Tensor with_low_resolution(const at::Tensor& x, SomeEdits edits) {
  return filtered(x, [&](std::int64_t side) {
    const at::Tensor kept = for_each_image(edits, {1, 1, 1}, [&](const Edits& own) {
      return std::array{data::kept_pixels(own, static_cast<int>(side))};
    });
    const at::Tensor scale = kept.div(side);
    const at::Tensor from = pixel_places(0, side, x);
    const at::Tensor to = from.unsqueeze(1);
    const at::Tensor down =
        from.add(1).mul(scale).minimum(to.add(1)).sub(from.mul(scale).maximum(to)).relu();
    const at::Tensor centres = to.add(0.5).mul(scale).sub(0.5).relu().minimum(kept.sub(1));
    return centres.sub(from).abs().neg().add(1).relu().matmul(down);
  });
}

/// Each step changes only the images that ask for it.
struct TensorBatch {
  template <class IsAsked, class Step>
  void change_if(IsAsked is_asked, Step step) const {
    std::vector<int> rows;
    std::vector<Edits> own;
    for (int row = 0; row < std::ssize(edits); ++row) {
      if (!std::invoke(is_asked, edits[row])) continue;
      rows.push_back(row);
      own.push_back(edits[row]);
    }
    if (rows.empty()) return;
    const at::Tensor index = oracle::to_tensor(rows);
    pixels.index_copy_(0, index, step(pixels.index_select(0, index), SomeEdits(own)));
  }
  template <class Step>
  void change(Edit edit, Step step) const {
    change_if([&](const Edits& own) { return own[edit] != 0; }, step);
  }

  at::Tensor pixels;
  std::vector<Edits> edits;
};

/// Makes the edits that have no form here, and sends the bytes to the device.
TensorBatch uploaded(data::ImageView images, SomeEdits edits) {
  TensorBatch batch{.edits = {edits.begin(), edits.end()}};
  std::vector<Edits> on_cpu(edits.size());
  for (std::size_t row = 0; row < edits.size(); ++row) {
    if (edits[row][Edit::jpeg] > 0 || !edits[row].own.empty())
      std::swap(on_cpu[row], batch.edits[row]);
  }
  data::Images bytes = data::edited(images, on_cpu);
  const auto [height, width, channels] = images.shape;
  batch.pixels =
      at::from_blob(bytes.pixels.data(), {std::ssize(edits), height, width, channels}, at::kByte)
          .to(oracle::compute_device())
          .permute({0, 3, 1, 2})
          .contiguous()
          .div(255);
  return batch;
}

}  // namespace

TensorEdits::TensorEdits(data::ImageShape shape) {
  Random random(0);
  const auto size = static_cast<Index>(shape.size());
  grains_ =
      oracle::to_tensor(gan::sample_latents(size + kGrains, 1, random), {}).unfold(0, size, 1);
}

at::Tensor TensorEdits::edited(data::ImageView images, SomeEdits edits) const {
  const TensorBatch batch = uploaded(images, edits);
  batch.change_if([](const Edits& own) { return !own.learned.is_empty(); }, with_learned);
  batch.change_if(&Edits::has_moves, with_moves);
  batch.change(Edit::cover, with_cover);
  batch.change(Edit::exposure, with_exposure);
  batch.change(Edit::contrast, with_contrast);
  batch.change(Edit::saturation, with_saturation);
  batch.change(Edit::warmth, with_warmth);
  batch.change(Edit::haze, with_haze);
  batch.change(Edit::blur, with_blur);
  batch.change(Edit::low_resolution, with_low_resolution);
  batch.change(Edit::noise, [&](const at::Tensor& x, SomeEdits some) {
    std::vector<at::Tensor> grains;
    for (const Edits& own : some) grains.push_back(grains_.select(0, own.seed % kGrains));
    return x.addcmul(at::stack(grains).view(x.sizes()), shares_of(some, Edit::noise));
  });
  return in_whole_shades(batch.pixels);
}

}  // namespace faultline::search
