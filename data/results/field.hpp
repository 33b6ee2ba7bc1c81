#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

/// What is known of the field. A member is the JSON key of the same name, as in docs/field.md.
namespace faultline {

/// A part of the field whose pictures were taken alike.
struct FieldPart {
  double share = 0;
  std::string words;

  bool operator==(const FieldPart&) const = default;
};

struct CameraInfo {
  /// "explained", "unchanged" or "unexplained". Only in the first case do its pictures count.
  std::string status;
  std::string text;
  std::vector<FieldPart> parts;
  std::int64_t pictures = 0;   ///< Of the field, that it learnt from.
  std::int64_t held_back = 0;  ///< That it was tested on.
  /// From those to the labelled pictures, as they are and through the camera.
  double distance_before = 0;
  double distance_after = 0;
  std::int64_t steps = 0;

  bool operator==(const CameraInfo&) const = default;
};

/// The same figures for the real field pictures, and for the labelled ones through the camera.
struct CameraTest {
  std::int64_t pictures = 0;       ///< Of the kind that there are fewer of.
  std::vector<double> confidence;  ///< Each model's mean.
  std::vector<double> generated_confidence;
  double disagreement = 0;
  double generated_disagreement = 0;
  double distance = 0;  ///< Between the two, in the first model's features.
  std::optional<std::string> failed_because;
};

/// Disputed pictures on which one model gives one answer.
struct DisputeGroup {
  int model = 0;
  int answer = 0;
  std::vector<std::int64_t> rows;  ///< Of disputed.h5.
};

/// What a person's labels of disputed pictures say of the worst later model, against the first.
struct FieldReview {
  int model = 1;
  int labelled = 0;
  int unrecognisable = 0;
  int lost = 0;
  int gained = 0;
  double drop = 0;  ///< In accuracy, over the whole field.
  std::array<double, 2> interval{};
  std::string verdict;  ///< "pass", "fail" or "inconclusive".
  int more = 0;         ///< The labels to give next.
  std::string text;
};

/// How the models differ on the field's pictures as they are.
struct Disagreement {
  std::int64_t pictures = 0;  ///< Near duplicates count once.
  std::int64_t disputed = 0;
  double share = 0;
  std::array<double, 2> interval{};  ///< Of the share. No gap in accuracy can be greater.
  /// The drop that a review must surely exceed to fail, and the estimate and the upper end that
  /// stand in the way of a pass.
  std::array<double, 3> allowance{};
  std::vector<DisputeGroup> groups;
};

struct FieldResult {
  std::optional<CameraInfo> camera;  ///< Absent without labelled data.
  std::optional<CameraTest> test;
  /// Each model's, on labelled pictures through the camera. Empty where the camera does not count.
  std::vector<double> accuracies;
  std::optional<Disagreement> disagreement;
  std::optional<FieldReview> review;
};

inline constexpr const char* kExplained = "explained";
inline constexpr const char* kUnchanged = "unchanged";
inline constexpr const char* kUnexplained = "unexplained";

}  // namespace faultline
