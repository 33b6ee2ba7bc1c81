#include "oracle/training/blends.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/full_like.h>
#include <ATen/ops/one_hot.h>
#include <ATen/ops/upsample_bilinear2d.h>

#include "oracle/graph/torch_graph.hpp"

namespace faultline::oracle {
namespace {

constexpr std::int64_t kKinds = 6;  ///< Splices count thrice.
/// A hard seam would give a splice away, and a generator's blends have none.
constexpr double kEdgeSharpness = 12;

/// Each is 1 on about half of the image and 0 on the rest. With two cells a side the border is one
/// curve near the middle, and with more there are patches.
at::Tensor half_masks(const at::Tensor& like, std::int64_t cells, Random& random) {
  Matrix heights(like.size(0), cells * cells);
  for (float& height : heights.reshaped()) height = random.normal();
  heights.colwise() -= Vector(heights.rowwise().mean());
  heights.rowwise().normalize();
  return at::upsample_bilinear2d(to_tensor(heights, {1, cells, cells}),
                                 {like.size(2), like.size(3)}, true)
      .mul(kEdgeSharpness * static_cast<double>(cells))
      .sigmoid();
}

}  // namespace

SoftBatch with_blends(const at::Tensor& pixels, const std::vector<int>& labels, int class_count,
                      double share, Random& random) {
  const at::Tensor classes = at::one_hot(to_tensor(labels), class_count).to(at::kFloat);
  const auto each = static_cast<std::int64_t>(share * static_cast<double>(labels.size()) / kKinds);
  if (each == 0) return {pixels, classes};
  const auto own = pixels.slice(0, 0, kKinds * each).chunk(kKinds);
  const auto other = pixels.roll(1, 0).slice(0, 0, kKinds * each).chunk(kKinds);
  const auto background = [](const at::Tensor& images) {
    return std::get<0>(images.flatten(2).median(2)).unsqueeze(2).unsqueeze(3);
  };
  const auto foreground = [&](const at::Tensor& images) {
    return images.sub(background(images)).abs().sum(1, true);
  };
  std::vector<at::Tensor> parts;
  parts.reserve(kKinds + 1);
  for (std::size_t i = 0; i < 3; ++i)
    parts.push_back(own[i].lerp(other[i], half_masks(own[i], 2, random)));
  parts.push_back(own[3].lerp(other[3], 0.5));
  parts.push_back(own[4].where(foreground(own[4]).gt(foreground(other[4])), other[4]));
  parts.push_back(own[5].lerp(background(own[5]), half_masks(own[5], 4, random)));
  parts.push_back(pixels.slice(0, kKinds * each));

  // Two images of one class make an image of that class.
  at::Tensor ambiguity = classes.mul(classes.roll(1, 0)).sum(1, true).neg().add(1);
  ambiguity.slice(0, (kKinds - 1) * each).fill_(1);
  ambiguity.slice(0, kKinds * each).zero_();
  const at::Tensor targets = classes.lerp(at::full_like(classes, 1.0 / class_count), ambiguity);
  return {at::cat(parts), targets};
}

}  // namespace faultline::oracle
