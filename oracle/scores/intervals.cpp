#include "oracle/scores/intervals.hpp"

#include <algorithm>
#include <cmath>

namespace faultline::oracle {

Interval share_interval(double hits, double total) {
  const double extra = kNormal95 * kNormal95;
  const double centre = (hits + extra / 2) / (total + extra);
  const double half_width =
      kNormal95 * std::sqrt(hits * (total - hits) / total + extra / 4) / (total + extra);
  return {hits / total, std::max(0.0, centre - half_width), std::min(1.0, centre + half_width)};
}

}  // namespace faultline::oracle
