#pragma once

#include <span>

#include "core/matrix.hpp"
#include "data/duplicates.hpp"
#include "oracle/scores/intervals.hpp"

namespace faultline::oracle {

/// A p-value below this counts as a clear difference.
inline constexpr double kSignificance = 0.05;

/// Two models' answers to one image.
struct AnswerPair {
  int label = 0;
  int first = 0;
  int second = 0;
  int picture = 0;      ///< The same for near duplicates.
  bool is_tie = false;  ///< For either model.
};

std::vector<AnswerPair> answer_pairs(const Matrix& first, const Matrix& second,
                                     std::span<const int> labels,
                                     const data::DuplicateGroups& groups);

/// How two models differ on labelled images. This is the one paired test of two models.
struct Flips {
  static Flips of(std::span<const AnswerPair> pairs);

  [[nodiscard]] int total() const {
    return only_first_wrong + only_second_wrong + both_wrong_differently;
  }
  /// McNemar's exact two-sided test: the chance of so uneven a split between equally good models.
  [[nodiscard]] double p_value() const;
  [[nodiscard]] bool favours_first() const;
  [[nodiscard]] bool favours_second() const;
  /// The first model's accuracy less the second's. The interval is Wald's for pairs after adding a
  /// half to each count, so it is never of zero width.
  [[nodiscard]] Interval accuracy_drop() const;

  int images = 0;
  int only_first_wrong = 0;
  int only_second_wrong = 0;
  int both_wrong_differently = 0;
  int ties = 0;

  /// The test and the interval count each picture once, however many near duplicates show it.
  int pictures = 0;
  int pictures_for_first = 0;
  int pictures_for_second = 0;
  double sum_of_drops = 0;
  double sum_of_squared_drops = 0;
};

Flips count_flips(const Matrix& first, const Matrix& second, std::span<const int> labels,
                  const data::DuplicateGroups& groups);

}  // namespace faultline::oracle
