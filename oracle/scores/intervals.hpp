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

/// Tango's score interval for the difference of two shares on the same images (Statistics in
/// Medicine, 1998), which holds near 0 and 1 too. Of the `total`, which is positive, `lost` count
/// for the first alone and `gained` for the second. It misses the truth with the chance `risk`.
Interval paired_interval(double lost, double gained, double total, double risk);

}  // namespace faultline::oracle
