#include "search/screen.hpp"

#include "oracle/scores/neighbours.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline::search {
namespace {

/// An image is in no doubt when it is clearer than 30% of the real ones, nearer to real ones than
/// 13% of them, and a little inside the referee's reach in pixels.
constexpr double kClearerThan = 0.3;
constexpr double kNearerThan = 0.13;
constexpr float kShareOfPixelReach = 0.95F;

/// The doubt of an image that is twice as far as it may be.
constexpr float kDoubtOfDistance = 20;
constexpr float kMostDoubt = 50;
constexpr float kDoubtlessShift = 0.055F;
constexpr float kDoubtPerShift = 93;
constexpr std::size_t kFewestImages = 20;

}  // namespace

Screen::Screen(const oracle::Referee& referee, data::ImageView real, int label)
    : referee_(referee), label_(label), wanted_margin_(oracle::kSureMargin) {
  if (real.count() < kFewestImages) return;
  const std::size_t half = real.count() / 2;
  real_features_ = referee.guide.look(real.slice(0, half)).features;
  const oracle::Assessor::View others = referee.guide.look(real.slice(half, half));
  wanted_margin_ =
      std::max(oracle::kSureMargin,
               oracle::quantile(oracle::margins(others.log_probabilities, label), kClearerThan));
  feature_reach_ = std::max(
      1e-3F,
      oracle::quantile(oracle::kth_distances(others.features, real_features_, 1), 1 - kNearerThan));
}

Screen::Forecast Screen::forecast(data::ImageView images) const {
  const oracle::Assessor::View seen = referee_.guide.look(images);
  const Matrix views = referee_.likeness.views(images);
  Forecast result{
      referee_.likeness.sketches(views), seen.features,
      (wanted_margin_ - oracle::margins(seen.log_probabilities, label_).array()).max(0)};
  const auto doubt_beyond = [&](const Vector& distances, float reach) {
    result.doubts.array() += kDoubtOfDistance * (distances.array() / reach - 1).max(0);
  };
  doubt_beyond(referee_.pixel_remoteness(views, result.sketches, label_),
               kShareOfPixelReach * std::max(1e-3F, referee_.calibration.reach.pixels));
  if (real_features_.rows() > 0)
    doubt_beyond(oracle::kth_distances(seen.features, real_features_, 1), feature_reach_);
  result.doubts = result.doubts.cwiseMin(kMostDoubt);
  return result;
}

Vector doubts_of_shifts(std::span<const data::Pose> poses) {
  const auto excess = [](float shift) { return std::max(0.0F, std::abs(shift) - kDoubtlessShift); };
  Vector doubts(poses.size());
  std::ranges::transform(poses, doubts.begin(), [&](const data::Pose& pose) {
    return kDoubtPerShift * (excess(pose.shift_x) + excess(pose.shift_y));
  });
  return doubts;
}

}  // namespace faultline::search
