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
constexpr float kLeastMargin = 3;
/// The doubt of an image that is twice as far as it may be.
constexpr float kDoubtOfDistance = 20;
constexpr float kMostDoubt = 50;
constexpr std::size_t kFewestImages = 20;

}  // namespace

Screen::Screen(const oracle::Referee& referee, data::ImageView real, int label)
    : referee_(referee), label_(label), wanted_margin_(kLeastMargin) {
  if (real.count() < kFewestImages) return;
  const std::size_t half = real.count() / 2;
  real_features_ = referee.guide.look(real.slice(0, half)).features;
  const oracle::Assessor::View others = referee.guide.look(real.slice(half, half));
  wanted_margin_ =
      std::max(kLeastMargin, oracle::quantile(margins(others.log_probabilities), kClearerThan));
  feature_reach_ = std::max(
      1e-3F,
      oracle::quantile(oracle::kth_distances(others.features, real_features_, 1), 1 - kNearerThan));
}

Vector Screen::margins(const Matrix& log_probabilities) const {
  return Vector::NullaryExpr(log_probabilities.rows(), [&](Index row) {
    return oracle::margin(log_probabilities, row, label_);
  });
}

Screen::Forecast Screen::forecast(data::ImageView images) const {
  const oracle::Assessor::View seen = referee_.guide.look(images);
  const Matrix views = referee_.likeness.views(images);
  Forecast result{referee_.likeness.sketches(views),
                  (wanted_margin_ - margins(seen.log_probabilities).array()).max(0)};
  const auto doubt_beyond = [&](const Vector& distances, float reach) {
    result.doubts.array() += kDoubtOfDistance * (distances.array() / reach - 1).max(0);
  };
  const Vector within_sketch =
      oracle::kth_distances(result.sketches, referee_.real[label_].sketches, 1);
  doubt_beyond(
      (within_sketch.cwiseAbs2() + referee_.likeness.residuals(views, result.sketches)).cwiseSqrt(),
      kShareOfPixelReach * std::max(1e-3F, referee_.calibration.reach.pixels));
  if (real_features_.rows() > 0)
    doubt_beyond(oracle::kth_distances(seen.features, real_features_, 1), feature_reach_);
  result.doubts = result.doubts.cwiseMin(kMostDoubt);
  return result;
}

}  // namespace faultline::search
