#include "gan/room_loss.hpp"

#include "data/transforms.hpp"

namespace faultline::gan {
namespace {

constexpr Index kRemembered = 512;
constexpr float kEnoughRoom = 1.5F;  ///< In copy radii.
constexpr float kShareOfReach = 0.9F;
constexpr float kReachWeight = 2;

/// From the nearest row of `cloud` to `point`.
RowVector step_from(const Matrix& cloud, const RowVector& point) {
  Index nearest = 0;
  (cloud.rowwise() - point).rowwise().squaredNorm().minCoeff(&nearest);
  return point - cloud.row(nearest);
}

}  // namespace

void RoomLoss::Recent::add(const RowVector& sketch) {
  if (sketches.rows() < kRemembered) append_rows(sketches, sketch);
  sketches.row(next++ % kRemembered) = sketch;
}

RoomLoss::RoomLoss(const oracle::Referee& referee, data::ImageShape shape)
    : referee_(referee), shape_(shape), recent_(referee.real.size()) {}

at::Tensor RoomLoss::loss(Drawn& drawn) {
  const oracle::Likeness& likeness = referee_.likeness;
  const at::Tensor pixels = drawn.pixels().flatten(1);
  const data::Images images = data::from_planar(oracle::to_matrix(pixels.detach()), shape_);
  const Matrix views = likeness.views(images);
  const Matrix sketches = likeness.sketches(views);
  const Matrix leftovers = likeness.leftovers(views, sketches);
  // The likeness runs outside LibTorch, so its gradient is worked out here.
  Matrix sketch_slopes = Matrix::Zero(sketches.rows(), sketches.cols());
  Matrix view_slopes = Matrix::Zero(views.rows(), views.cols());
  double total = 0;
  for (Index row = 0; row < views.rows(); ++row) {
    Recent& recent = recent_[drawn.classes[row]];
    if (recent.sketches.rows() > 0) {
      const RowVector step = step_from(recent.sketches, sketches.row(row));
      if (const float lack = kEnoughRoom * likeness.radius() - step.norm(); lack > 0) {
        total += lack;
        sketch_slopes.row(row) -= step.normalized();
      }
    }
    recent.add(sketches.row(row));
    const RowVector step = step_from(referee_.real[drawn.classes[row]].sketches, sketches.row(row));
    const float remoteness = std::hypot(step.norm(), leftovers.row(row).norm());
    if (const float excess = remoteness - kShareOfReach * referee_.calibration.reach.pixels;
        excess > 0) {
      total += kReachWeight * excess;
      sketch_slopes.row(row) += kReachWeight / remoteness * step;
      view_slopes.row(row) = kReachWeight / remoteness * leftovers.row(row);
    }
  }
  const Matrix slopes = likeness.pixel_slopes(images, view_slopes, sketch_slopes);
  return pixels.sub(pixels.detach())
      .mul(oracle::to_tensor(slopes, {slopes.cols()}))
      .sum()
      .add(total)
      .div(likeness.radius() * static_cast<float>(views.rows()));
}

}  // namespace faultline::gan
