#include "search/tensor_edits.hpp"

#include <ATen/ops/affine_grid_generator.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/grid_sampler_2d.h>
#include <ATen/ops/stack.h>

#include <cmath>
#include <functional>
#include <map>

#include "gan/field_editing.hpp"
#include "gan/generator.hpp"
#include "oracle/graph/torch_graph.hpp"

namespace faultline::search {
namespace {

using data::Edit;
using data::Edits;
using SomeEdits = std::span<const Edits>;
/// Edits images [N, C, H, W], each by its own strength.
using TensorEdit = std::function<at::Tensor(const at::Tensor&, SomeEdits)>;

constexpr std::uint32_t kNoiseWindows = 1 << 16;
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

at::Tensor coordinates(std::int64_t first, std::int64_t end, const at::Tensor& like) {
  return at::arange(first, end, like.options());
}

at::Tensor rounded_to_8_bits(const at::Tensor& x) {
  return x.clamp(0, 1).mul(255).round().div(255);
}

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
  return rounded_to_8_bits(gan::edited_by_fields(x, fields, used));
}

at::Tensor with_geometry(const at::Tensor& x, SomeEdits edits) {
  const data::ImageShape shape = shape_of(x);
  // LibTorch has coordinates from -1 to 1, between the frame's edges.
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
  const at::Tensor rows = coordinates(0, x.size(2), x).unsqueeze(1);
  const at::Tensor columns = coordinates(0, x.size(3), x);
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
    const at::Tensor inside = coordinates(0, side, x);
    const at::Tensor reached = coordinates(-reach, side + reach, x);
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
      return std::array{data::kept_pixels(own[Edit::low_resolution], static_cast<int>(side))};
    });
    const at::Tensor scale = kept.div(side);
    const at::Tensor from = coordinates(0, side, x);
    const at::Tensor to = from.unsqueeze(1);
    const at::Tensor down =
        from.add(1).mul(scale).minimum(to.add(1)).sub(from.mul(scale).maximum(to)).relu();
    const at::Tensor centres = to.add(0.5).mul(scale).sub(0.5).relu().minimum(kept.sub(1));
    return centres.sub(from).abs().neg().add(1).relu().matmul(down);
  });
}

at::Tensor with_noise(const at::Tensor& noise, const at::Tensor& x, SomeEdits edits) {
  std::vector<at::Tensor> windows;
  for (const Edits& own : edits) windows.push_back(noise.select(0, own.seed % kNoiseWindows));
  return x.addcmul(at::stack(windows).view(x.sizes()), shares_of(edits, Edit::noise));
}

/// Applies `step` to those images whose edits ask for it.
void apply_where(const at::Tensor& pixels, SomeEdits edits,
                 const std::function<bool(const Edits&)>& is_asked, const TensorEdit& step) {
  std::vector<int> rows;
  std::vector<Edits> asking;
  for (int row = 0; row < std::ssize(edits); ++row) {
    if (!is_asked(edits[row])) continue;
    rows.push_back(row);
    asking.push_back(edits[row]);
  }
  if (rows.empty()) return;
  const at::Tensor index = oracle::to_tensor(rows);
  pixels.index_copy_(0, index, step(pixels.index_select(0, index), asking));
}

bool needs_cpu(const Edits& edits, const std::map<Edit, TensorEdit>& tensor_edits) {
  const auto lacks_tensor_form = [&](const data::EditDefinition& row) {
    return edits[row.edit] != 0 && !row.is_geometric() && !tensor_edits.contains(row.edit);
  };
  return !edits.own.empty() || std::ranges::any_of(data::edit_table(), lacks_tensor_form);
}

at::Tensor uploaded(data::Images images) {
  const auto [height, width, channels] = images.shape;
  const auto count = static_cast<std::int64_t>(images.count());
  return at::from_blob(images.pixels.data(), {count, height, width, channels}, at::kByte)
      .to(oracle::compute_device())
      .permute({0, 3, 1, 2})
      .contiguous()
      .div(255);
}

}  // namespace

TensorEdits::TensorEdits(data::ImageShape shape) {
  Random random(0);
  const auto size = static_cast<Index>(shape.size());
  noise_ = oracle::to_tensor(gan::sample_latents(size + kNoiseWindows, 1, random), {})
               .unfold(0, size, 1);
}

at::Tensor TensorEdits::edited(data::ImageView images, SomeEdits edits) const {
  // An image with an edit that is not listed here gets all its edits on the CPU.
  const std::map<Edit, TensorEdit> tensor_edits{{Edit::cover, with_cover},
                                                {Edit::exposure, with_exposure},
                                                {Edit::contrast, with_contrast},
                                                {Edit::saturation, with_saturation},
                                                {Edit::warmth, with_warmth},
                                                {Edit::haze, with_haze},
                                                {Edit::blur, with_blur},
                                                {Edit::low_resolution, with_low_resolution},
                                                {Edit::noise, std::bind_front(with_noise, noise_)}};
  std::vector<Edits> on_cpu(edits.size());
  std::vector<Edits> on_device(edits.size());
  for (std::size_t row = 0; row < edits.size(); ++row)
    (needs_cpu(edits[row], tensor_edits) ? on_cpu : on_device)[row] = edits[row];

  const at::Tensor pixels = uploaded(data::edited(images, on_cpu));
  const auto has_learned = [](const Edits& own) { return !own.learned.is_empty(); };
  apply_where(pixels, on_device, has_learned, with_learned);
  apply_where(pixels, on_device, &Edits::has_moves, with_geometry);
  for (const data::EditDefinition& row : data::edit_table()) {
    const auto has_edit = [&](const Edits& own) { return own[row.edit] != 0; };
    if (tensor_edits.contains(row.edit))
      apply_where(pixels, on_device, has_edit, tensor_edits.at(row.edit));
  }
  return rounded_to_8_bits(pixels);
}

}  // namespace faultline::search
