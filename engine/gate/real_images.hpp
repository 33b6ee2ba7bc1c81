#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/gate/checks.hpp"
#include "oracle/scores/decision.hpp"

/// The gate's questions about the real images as they are: of all classes, and of each.
namespace faultline {

/// Whether the second model is worse. It is asked twice: with each picture or group counted once,
/// and by image, since a few large groups can hold a loss that counts for little in the first.
struct RealQuestion {
  /// Of the `pairs` of one class, which is one of so many `classes` that are asked about; or of
  /// all.
  RealQuestion(std::span<const oracle::AnswerPair> pairs, const oracle::Allowances& allowances,
               std::optional<int> label = {}, std::size_t classes = 1);

  [[nodiscard]] GateVerdict verdict() const;
  /// With the figures by image, so that they are the accuracies, unless only the others confirm it.
  [[nodiscard]] Weakness as_weakness() const;
  /// For an inconclusive one.
  [[nodiscard]] Undecided as_undecided(const Names& names) const;
  /// The greatest drop that is left possible, however the images are counted.
  [[nodiscard]] double drop_ruled_out() const { return std::max(by_picture.most, by_image.most); }

  std::optional<int> label;
  oracle::Flips flips;
  double first_accuracy = 1;
  oracle::Allowance allowance;
  double risk;
  oracle::Decision by_picture;
  oracle::Decision by_image;
};

/// The question of all classes, and then that of each of these.
std::vector<RealQuestion> real_questions(std::span<const oracle::AnswerPair> pairs,
                                         std::span<const int> labels,
                                         const oracle::Allowances& allowances);

GateCheck real_images_check(const Tally& tally, const RealQuestion& question,
                            const ClassNames& names);
/// A loss that is confined to one class, or a class that was hardly tested, is lost in the totals.
/// There is a question for each of the `classes`.
GateCheck classes_check(std::span<const RealQuestion> questions,
                        std::span<const ClassEvidence> classes, const ClassNames& names);

}  // namespace faultline
