#pragma once

#include <optional>
#include <span>
#include <vector>

#include "data/results/results.hpp"
#include "oracle/scores/decision.hpp"
#include "oracle/scores/flips.hpp"

namespace faultline::oracle {

/// Whether the second model is worse. It is asked twice: with each picture or group counted once,
/// and by image, since a few large groups can hold a loss that counts for little in the first.
struct RealQuestion {
  /// Of the `pairs` of one class, which is one of so many `classes` that are asked about; or of
  /// all.
  RealQuestion(std::span<const AnswerPair> pairs, const Allowances& allowances,
               std::optional<int> label = {}, std::size_t classes = 1);

  [[nodiscard]] GateVerdict verdict() const;
  /// With the figures by image, so that they are the accuracies, unless only the others confirm it.
  [[nodiscard]] Weakness as_weakness() const;
  /// That would decide an inconclusive one. Nothing where no number would.
  [[nodiscard]] std::optional<std::int64_t> more_pictures() const;
  /// The greatest drop that is left possible, however the images are counted.
  [[nodiscard]] double drop_ruled_out() const { return std::max(by_picture.most, by_image.most); }

  std::optional<int> label;
  Flips flips;
  double first_accuracy = 1;
  Allowance allowance;
  double risk;
  Decision by_picture;
  Decision by_image;
};

/// The question of all classes, and then that of each of these.
std::vector<RealQuestion> real_questions(std::span<const AnswerPair> pairs,
                                         std::span<const int> labels, const Allowances& allowances);

}  // namespace faultline::oracle
