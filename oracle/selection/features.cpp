#include "oracle/selection/features.hpp"

#include <numbers>

#include "core/parallel.hpp"
#include "data/transforms.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline::oracle {
namespace {

constexpr int kThumbnailSide = 8;
constexpr int kEdgeSide = 30;
constexpr int kCells = 5;
constexpr int kDirections = 8;
constexpr Index kEdgeFeatures = Index{kCells} * kCells * kDirections;
constexpr float kLeastLogProbability = -30;

/// Each edge is shared between its two nearest directions.
RowVector edge_histograms(const Eigen::Map<const Matrix>& grey) {
  RowVector bins = RowVector::Zero(kEdgeFeatures);
  for (int y = 1; y + 1 < kEdgeSide; ++y) {
    for (int x = 1; x + 1 < kEdgeSide; ++x) {
      const float across = grey(y, x + 1) - grey(y, x - 1);
      const float down = grey(y + 1, x) - grey(y - 1, x);
      const float strength = std::sqrt(across * across + down * down);
      if (strength == 0) continue;
      const float turn =
          (std::atan2(down, across) / std::numbers::pi_v<float> + 2) * kDirections / 2;
      const auto lower = static_cast<int>(turn);
      const float upper_share = turn - static_cast<float>(lower);
      const int first = (y * kCells / kEdgeSide * kCells + x * kCells / kEdgeSide) * kDirections;
      bins[first + lower % kDirections] += (1 - upper_share) * strength;
      bins[first + (lower + 1) % kDirections] += upper_share * strength;
    }
  }
  return bins / (bins.norm() + 1e-3F);
}

}  // namespace

Matrix image_features(data::ImageView images) {
  const data::ImageShape thumbnail = data::fitted(images.shape, kThumbnailSide);
  Matrix features(images.count(), thumbnail.size() + kEdgeFeatures);
  parallel_chunks(images.count(), 256, [&](std::size_t first, std::size_t size) {
    const data::ImageView part = images.slice(first, size);
    const Matrix small = data::to_planar(data::converted(part, thumbnail));
    const Matrix grey = data::to_planar(data::converted(part, {kEdgeSide, kEdgeSide, 1}));
    for (Index i = 0; i < grey.rows(); ++i) {
      features.row(static_cast<Index>(first) + i) << small.row(i),
          edge_histograms({&grey(i, 0), kEdgeSide, kEdgeSide});
    }
  });
  return features;
}

Matrix output_features(const std::vector<Matrix>& answers) {
  const Index width = answers[0].cols() + 3;
  Matrix features(answers[0].rows(), std::ssize(answers) * width);
  for (Index row = 0; row < features.rows(); ++row) {
    float last_margin = 0;
    for (Index model = 0; model < std::ssize(answers); ++model) {
      const int answer = top_class(answers[model], row);
      const float lead = std::min(margin(answers[model], row, answer), -kLeastLogProbability);
      features.row(row).segment(model * width, width)
          << answers[model].row(row).cwiseMax(kLeastLogProbability),
          static_cast<float>(answer), lead, lead - last_margin;
      last_margin = lead;
    }
  }
  return features;
}

}  // namespace faultline::oracle
