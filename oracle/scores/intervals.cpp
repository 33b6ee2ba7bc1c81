#include "oracle/scores/intervals.hpp"

#include <algorithm>
#include <cmath>

namespace faultline::oracle {
namespace {

constexpr double kNormal95 = 1.959964;

}  // namespace

Interval share_interval(int hits, int total) {
  const double extra = kNormal95 * kNormal95;
  const double centre = (hits + extra / 2) / (total + extra);
  const double reach =
      kNormal95 * std::sqrt(1.0 * hits * (total - hits) / total + extra / 4) / (total + extra);
  return {1.0 * hits / total, std::max(0.0, centre - reach), std::min(1.0, centre + reach)};
}

Interval accuracy_drop(const Flips& flips, int images) {
  const double lost = flips.only_second_wrong - flips.only_first_wrong;
  const double count = images + 2;
  const double reach =
      kNormal95 *
      std::sqrt(flips.only_first_wrong + flips.only_second_wrong + 1 - lost * lost / count) / count;
  return {lost / images, lost / count - reach, lost / count + reach};
}

}  // namespace faultline::oracle
