#include "gan/novelty_loss.hpp"

#include "data/transforms.hpp"

namespace faultline::gan {
namespace {

constexpr Index kRemembered = 512;
constexpr float kEnoughNovelty = 1.5F;  ///< In duplicate radii.
constexpr float kShareOfThreshold = 0.9F;
constexpr float kDistanceWeight = 2;

/// From the nearest row of `cloud` to `point`.
RowVector step_from(const Matrix& cloud, const RowVector& point) {
  Index nearest = 0;
  (cloud.rowwise() - point).rowwise().squaredNorm().minCoeff(&nearest);
  return point - cloud.row(nearest);
}

}  // namespace

void NoveltyLoss::Recent::add(const RowVector& embedding) {
  if (embeddings.rows() < kRemembered) append_rows(embeddings, embedding);
  embeddings.row(next++ % kRemembered) = embedding;
}

NoveltyLoss::NoveltyLoss(const oracle::CnnReferee& referee, data::ImageShape shape)
    : referee_(referee), shape_(shape), recent_(referee.real.size()) {}

at::Tensor NoveltyLoss::loss(GeneratedBatch& generated) {
  const oracle::PixelDistance& pixel_distance = referee_.pixel_distance;
  const at::Tensor pixels = generated.pixels().flatten(1);
  const data::Images images = data::from_planar(oracle::to_matrix(pixels.detach()), shape_);
  const Matrix crops = pixel_distance.crops(images);
  const Matrix embeddings = pixel_distance.embeddings(crops);
  const Matrix leftovers = pixel_distance.leftovers(crops, embeddings);
  // The pixel distance runs outside LibTorch, so its gradient is worked out here.
  Matrix embedding_gradients = Matrix::Zero(embeddings.rows(), embeddings.cols());
  Matrix crop_gradients = Matrix::Zero(crops.rows(), crops.cols());
  double total = 0;
  for (Index row = 0; row < crops.rows(); ++row) {
    Recent& recent = recent_[generated.classes[row]];
    if (recent.embeddings.rows() > 0) {
      const RowVector step = step_from(recent.embeddings, embeddings.row(row));
      if (const float lack = kEnoughNovelty * pixel_distance.radius() - step.norm(); lack > 0) {
        total += lack;
        embedding_gradients.row(row) -= step.normalized();
      }
    }
    recent.add(embeddings.row(row));
    const RowVector step =
        step_from(referee_.real[generated.classes[row]].embeddings, embeddings.row(row));
    const float knn_distance = std::hypot(step.norm(), leftovers.row(row).norm());
    if (const float excess =
            knn_distance - kShareOfThreshold * referee_.calibration.max_distance.pixels;
        excess > 0) {
      total += kDistanceWeight * excess;
      embedding_gradients.row(row) += kDistanceWeight / knn_distance * step;
      crop_gradients.row(row) = kDistanceWeight / knn_distance * leftovers.row(row);
    }
  }
  const Matrix gradients = pixel_distance.pixel_slopes(images, crop_gradients, embedding_gradients);
  return pixels.sub(pixels.detach())
      .mul(oracle::to_tensor(gradients, {gradients.cols()}))
      .sum()
      .add(total)
      .div(pixel_distance.radius() * static_cast<float>(crops.rows()));
}

}  // namespace faultline::gan
