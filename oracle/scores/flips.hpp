#pragma once

#include <span>

#include "data/matrix.hpp"

namespace faultline::oracle {

/// A p-value below this counts as a clear difference.
inline constexpr double kSignificance = 0.05;

/// How two models differ on labelled images. Ties are left out.
struct Flips {
  int only_first_wrong = 0;
  int only_second_wrong = 0;
  int both_wrong_differently = 0;

  [[nodiscard]] int total() const {
    return only_first_wrong + only_second_wrong + both_wrong_differently;
  }
  /// Counts one image.
  void add(int label, int first, int second);
  /// McNemar's exact two-sided test: the chance of so uneven a split between equally good models.
  [[nodiscard]] double p_value() const;
};

Flips count_flips(const Matrix& first, const Matrix& second, std::span<const int> labels);

}  // namespace faultline::oracle
