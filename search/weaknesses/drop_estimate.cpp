#include "search/weaknesses/drop_estimate.hpp"

#include <cmath>

namespace faultline::search {

namespace {

/// Of a loss about its soft loss, where one trial in ten is lost or gained.
constexpr double kUsualRestVariance = 0.08;

}  // namespace

void DropEstimate::add(double loss, double soft_loss, double explained, int picture) {
  soft_ = {soft_.values + soft_loss - explained,
           soft_.squares + std::pow(soft_loss - explained, 2)};
  explained_ += explained;
  rest_ = {rest_.values + loss - soft_loss, rest_.squares + std::pow(loss - soft_loss, 2)};
  ++count_;
  pictures_.insert(picture);
}

double DropEstimate::variance_of_mean(const Sums& sums, double usual_variance) const {
  const double variance =
      (sums.squares - sums.values * mean(sums) + kNamed.trials_of_prior * usual_variance) /
      (count_ + kNamed.trials_of_prior);
  if (count_ == 0) return variance;
  const double repeats = count_ / static_cast<double>(pictures_.size()) - 1;
  return std::max(0.0, variance) * (1 + kNamed.same_picture_correlation * repeats) / count_;
}

double DropEstimate::hard_weight() const {
  const double whole = mean({soft_.values + explained_});
  const double bias = bias_scale_ * (kNamed.soft_bias + kNamed.soft_bias_share * std::abs(whole));
  return bias * bias / (bias * bias + variance_of_mean(rest_, kUsualRestVariance));
}

double DropEstimate::error() const {
  return std::sqrt(variance_of_mean(soft_, usual_variance_) +
                   hard_weight() * variance_of_mean(rest_, kUsualRestVariance));
}

}  // namespace faultline::search
