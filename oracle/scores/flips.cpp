#include "oracle/scores/flips.hpp"

#include <boost/math/distributions/binomial.hpp>

#include "oracle/scores/probabilities.hpp"

namespace faultline::oracle {

void Flips::add(int label, int first, int second) {
  if (first == second) return;
  ++(second == label  ? only_first_wrong
     : first == label ? only_second_wrong
                      : both_wrong_differently);
}

double Flips::p_value() const {
  if (only_first_wrong == only_second_wrong) return 1;
  const boost::math::binomial fair(only_first_wrong + only_second_wrong, 0.5);
  return std::min(1.0, 2 * cdf(fair, std::min(only_first_wrong, only_second_wrong)));
}

Flips count_flips(const Matrix& first, const Matrix& second, std::span<const int> labels) {
  Flips flips;
  for (Index row = 0; row < std::ssize(labels); ++row) {
    if (is_tie(first, row) || is_tie(second, row)) continue;
    flips.add(labels[row], top_class(first, row), top_class(second, row));
  }
  return flips;
}

}  // namespace faultline::oracle
