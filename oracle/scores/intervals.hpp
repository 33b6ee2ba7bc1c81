#pragma once

#include "oracle/scores/flips.hpp"

namespace faultline::oracle {

/// An estimate with its 95% confidence interval.
struct Interval {
  double value = 0;
  double low = 0;
  double high = 0;
};

/// Wilson's interval for a share. `total` is at least 1.
Interval share_interval(int hits, int total);

/// The first model's accuracy less the second's, on so many images. The interval is Wald's for
/// pairs after adding a half to each count, so it is never of zero width.
Interval accuracy_drop(const Flips& flips, int images);

}  // namespace faultline::oracle
