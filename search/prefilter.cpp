#include "search/prefilter.hpp"

#include "oracle/scores/neighbours.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline::search {
namespace {

/// An image has no penalty when it is clearer than 30% of the real ones, nearer to real ones than
/// 13% of them, and a little inside the referee's distance threshold in pixels.
constexpr double kClearerThan = 0.3;
constexpr double kNearerThan = 0.13;
constexpr float kShareOfPixelThreshold = 0.95F;

/// The penalty of an image that is twice as far as it may be.
constexpr float kPenaltyOfDistance = 20;
constexpr float kMostPenalty = 50;
constexpr float kFreeShift = 0.055F;
constexpr float kPenaltyPerShift = 93;
constexpr std::size_t kFewestImages = 20;
constexpr std::size_t kMostImages = 600;

Vector penalties_beyond(const Vector& distances, float threshold) {
  return kPenaltyOfDistance * (distances.array() / threshold - 1).max(0);
}

/// The referee's distances ignore shifts, so it cannot see that a large one is unusual.
Vector shift_penalties(std::span<const data::Origin> origins) {
  const auto excess = [](float shift) { return std::max(0.0F, std::abs(shift) - kFreeShift); };
  Vector penalties(origins.size());
  std::ranges::transform(origins, penalties.begin(), [&](const data::Origin& origin) {
    return kPenaltyPerShift * (excess(origin.pose.shift_x) + excess(origin.pose.shift_y));
  });
  return penalties;
}

}  // namespace

Prefilter::Prefilter(const oracle::CnnReferee& referee, const data::ImageSet& real, int label,
                     Random random)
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
  real_features_ = referee.proxy.look(some.view().slice(0, half)).features;
  const oracle::RefereeNetwork::View others = referee.proxy.look(some.view().slice(half, half));
  wanted_margin_ =
      std::max(oracle::kSureMargin,
               oracle::quantile(oracle::margins(others.log_probabilities, label), kClearerThan));
  feature_threshold_ = std::max(
      1e-3F,
      oracle::quantile(oracle::kth_distances(others.features, real_features_, 1), 1 - kNearerThan));
}

Prefilter::Prediction Prefilter::predict(const Candidates& candidates) const {
  const auto& [images, origins] = candidates;
  const oracle::RefereeNetwork::View seen = referee_.proxy.look(images);
  const Vector margins = oracle::margins(seen.log_probabilities, label_);
  Prediction result{Matrix(margins.size(), referee_.pixel_distance.embedding_size()), seen.features,
                    (wanted_margin_ - margins.array()).max(0)};
  if (real_features_.rows() > 0)
    result.penalties += penalties_beyond(oracle::kth_distances(seen.features, real_features_, 1),
                                         feature_threshold_);
  result.penalties = result.penalties.cwiseMin(kMostPenalty) + shift_penalties(origins);
  const float least_margin = referee_.labeller ? -INFINITY : referee_.least_margin();
  result.refused = (margins.array() <= least_margin).cast<float>();
  return result;
}

void Prefilter::add_pixel_distances(data::ImageView images, std::span<const std::size_t> rows,
                                    Prediction& prediction) const {
  const Matrix crops = referee_.pixel_distance.crops(data::select(images, rows));
  const Matrix embeddings = referee_.pixel_distance.embeddings(crops);
  const float threshold = std::max(1e-3F, referee_.calibration.max_distance.pixels);
  const Vector distances = referee_.pixel_knn_distance(crops, embeddings, label_);
  const Vector penalties = penalties_beyond(distances, kShareOfPixelThreshold * threshold);
  for (Index i = 0; i < embeddings.rows(); ++i) {
    const auto row = static_cast<Index>(rows[i]);
    prediction.embeddings.row(row) = embeddings.row(i);
    prediction.penalties[row] += std::min(penalties[i], kMostPenalty);
    if (distances[i] > threshold) prediction.refused[row] = 1;
  }
}

}  // namespace faultline::search
