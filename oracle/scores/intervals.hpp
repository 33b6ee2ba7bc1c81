#pragma once

namespace faultline::oracle {

inline constexpr double kNormal95 = 1.959964;

/// An estimate with its 95% confidence interval.
struct Interval {
  double value = 0;
  double low = 0;
  double high = 0;
};

/// Wilson's interval for a share. `total` is at least 1.
Interval share_interval(double hits, double total);

}  // namespace faultline::oracle
