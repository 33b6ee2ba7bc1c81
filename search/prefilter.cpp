#include "search/prefilter.hpp"

#include "oracle/scores/neighbours.hpp"
#include "oracle/scores/probabilities.hpp"
#include "search/nsga2_settings.hpp"

namespace faultline::search {
namespace {

Vector penalties_beyond(const Vector& distances, float threshold) {
  return kNsga2.penalty_of_distance * (distances.array() / threshold - 1).max(0);
}

/// The referee's distances ignore shifts, so it cannot see that a large one is unusual.
Vector shift_penalties(std::span<const data::Origin> origins) {
  const auto excess = [](float shift) {
    return std::max(0.0F, std::abs(shift) - kNsga2.free_shift);
  };
  Vector penalties(origins.size());
  std::ranges::transform(origins, penalties.begin(), [&](const data::Origin& origin) {
    return kNsga2.penalty_per_shift * (excess(origin.pose.shift_x) + excess(origin.pose.shift_y));
  });
  return penalties;
}

}  // namespace

Prefilter::Prefilter(const oracle::CnnReferee* referee, const data::ImageSource& real, int label,
                     Random random)
    : referee_(referee), label_(label), wanted_margin_(oracle::kSureMargin) {
  std::vector<std::size_t> members;
  for (std::size_t row = 0; row < real.count(); ++row) {
    if (real.labels()[row] == label) members.push_back(row);
  }
  if (referee == nullptr || members.size() < kNsga2.fewest_images) return;
  data::Images some;
  for (const std::size_t i : random.choose(kNsga2.most_images, members.size()))
    some.append(real[members[i]]);
  const std::size_t half = some.count() / 2;
  real_features_ = referee->proxy.look(some.view().slice(0, half)).features;
  const oracle::RefereeNetwork::View others = referee->proxy.look(some.view().slice(half, half));
  wanted_margin_ = std::max(
      oracle::kSureMargin,
      oracle::quantile(oracle::margins(others.log_probabilities, label), kNsga2.clearer_than));
  feature_threshold_ =
      std::max(1e-3F, oracle::quantile(oracle::kth_distances(others.features, real_features_, 1),
                                       1 - kNsga2.nearer_than));
}

Prefilter::Prediction Prefilter::predict(const Candidates& candidates) const {
  const auto& [images, origins] = candidates;
  const Vector none = Vector::Zero(std::ssize(origins));
  if (referee_ == nullptr) return {{}, Matrix(none.size(), 0), none, none};
  const oracle::RefereeNetwork::View seen = referee_->proxy.look(images);
  const Vector margins = oracle::margins(seen.log_probabilities, label_);
  Prediction result{Matrix(margins.size(), referee_->pixel_distance.embedding_size()),
                    seen.features, (wanted_margin_ - margins.array()).max(0)};
  if (real_features_.rows() > 0)
    result.penalties += penalties_beyond(oracle::kth_distances(seen.features, real_features_, 1),
                                         feature_threshold_);
  result.penalties = result.penalties.cwiseMin(kNsga2.most_penalty) + shift_penalties(origins);
  const float least_margin = referee_->labeller ? -INFINITY : referee_->least_margin();
  result.refused = (margins.array() <= least_margin).cast<float>();
  return result;
}

void Prefilter::add_pixel_distances(data::ImageView images, std::span<const std::size_t> rows,
                                    Prediction& prediction) const {
  const Matrix crops = referee_->pixel_distance.crops(data::select(images, rows));
  const Matrix embeddings = referee_->pixel_distance.embeddings(crops);
  const float threshold = std::max(1e-3F, referee_->calibration.max_distance.pixels);
  const Vector distances = referee_->pixel_knn_distance(crops, embeddings, label_);
  const Vector penalties = penalties_beyond(distances, kNsga2.share_of_pixel_threshold * threshold);
  for (Index i = 0; i < embeddings.rows(); ++i) {
    const auto row = static_cast<Index>(rows[i]);
    prediction.embeddings.row(row) = embeddings.row(i);
    prediction.penalties[row] += std::min(penalties[i], kNsga2.most_penalty);
    if (distances[i] > threshold) prediction.refused[row] = 1;
  }
}

}  // namespace faultline::search
