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
constexpr std::size_t kMostImages = 600;

/// The referee's distances ignore shifts, so it cannot see that a large one is unusual.
Vector doubts_of_shifts(std::span<const data::Origin> origins) {
  const auto excess = [](float shift) { return std::max(0.0F, std::abs(shift) - kDoubtlessShift); };
  Vector doubts(origins.size());
  std::ranges::transform(origins, doubts.begin(), [&](const data::Origin& origin) {
    return kDoubtPerShift * (excess(origin.pose.shift_x) + excess(origin.pose.shift_y));
  });
  return doubts;
}

}  // namespace

Screen::Screen(const oracle::Referee& referee, const data::ImageSet& real, int label,
               data::Random random)
    : referee_(referee), label_(label), wanted_margin_(oracle::kSureMargin) {
  std::vector<std::size_t> members;
  for (std::size_t row = 0; row < real.count(); ++row) {
    if (real.labels[row] == label) members.push_back(row);
  }
  if (members.size() < kFewestImages) return;
  data::Images some;
  for (const std::size_t i : random.choose(kMostImages, members.size()))
    some.append(real.images[members[i]]);
  const std::size_t half = some.count() / 2;
  real_features_ = referee.guide.look(some.view().slice(0, half)).features;
  const oracle::Assessor::View others = referee.guide.look(some.view().slice(half, half));
  wanted_margin_ =
      std::max(oracle::kSureMargin,
               oracle::quantile(oracle::margins(others.log_probabilities, label), kClearerThan));
  feature_reach_ = std::max(
      1e-3F,
      oracle::quantile(oracle::kth_distances(others.features, real_features_, 1), 1 - kNearerThan));
}

Screen::Forecast Screen::forecast(const Candidates& candidates) const {
  const auto& [images, origins] = candidates;
  const oracle::Assessor::View seen = referee_.guide.look(images);
  const Matrix views = referee_.likeness.views(images);
  const Vector margins = oracle::margins(seen.log_probabilities, label_);
  Forecast result{referee_.likeness.sketches(views), seen.features,
                  (wanted_margin_ - margins.array()).max(0)};
  const auto doubt_beyond = [&](const Vector& distances, float reach) {
    result.doubts.array() += kDoubtOfDistance * (distances.array() / reach - 1).max(0);
  };
  const float reach = std::max(1e-3F, referee_.calibration.reach.pixels);
  const Vector remoteness = referee_.pixel_remoteness(views, result.sketches, label_);
  doubt_beyond(remoteness, kShareOfPixelReach * reach);
  if (real_features_.rows() > 0)
    doubt_beyond(oracle::kth_distances(seen.features, real_features_, 1), feature_reach_);
  result.doubts = result.doubts.cwiseMin(kMostDoubt) + doubts_of_shifts(origins);
  const float least_margin = referee_.labeller ? -INFINITY : referee_.least_margin();
  result.hopeless = (margins.array() <= least_margin || remoteness.array() > reach).cast<float>();
  return result;
}

}  // namespace faultline::search
