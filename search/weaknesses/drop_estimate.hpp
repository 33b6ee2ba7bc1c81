#pragma once

#include <algorithm>
#include <set>

#include "search/weaknesses/settings.hpp"

namespace faultline::search {

/// A drop as the search estimates it, from the losses and soft losses of some trials. The soft loss
/// is far less noisy, but a little off. So it counts for less as the trials grow in number.
class DropEstimate {
 public:
  /// `usual_variance` is that of a soft loss, and steadies a few trials.
  DropEstimate(double usual_variance, double bias_scale)
      : usual_variance_(usual_variance), bias_scale_(bias_scale) {}

  /// `explained` is the part of the loss that is known already, and is not counted.
  void add(double loss, double soft_loss, double explained, int picture);

  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] double drop() const { return mean(soft_) + hard_weight() * mean(rest_); }
  /// Its standard error.
  [[nodiscard]] double error() const;
  [[nodiscard]] bool is_clear() const { return drop() > kNamed.clear_deviations * error(); }

 private:
  struct Sums {
    double values = 0;
    double squares = 0;
  };

  [[nodiscard]] double mean(const Sums& sums) const { return sums.values / std::max(1, count_); }
  [[nodiscard]] double variance_of_mean(const Sums& sums, double usual_variance) const;
  [[nodiscard]] double hard_weight() const;

  double usual_variance_;
  double bias_scale_;
  double explained_ = 0;
  Sums soft_;
  Sums rest_;  ///< Of the loss less the soft loss.
  int count_ = 0;
  std::set<int> pictures_;
};

}  // namespace faultline::search
