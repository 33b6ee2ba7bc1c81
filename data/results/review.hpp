#pragma once

#include <array>
#include <map>
#include <memory>
#include <string>

#include "data/formats/stream.hpp"
#include "data/results/findings.hpp"

namespace faultline::data {

inline constexpr int kUnrecognisable = -1;

/// A person's answers by the finding's row: a class, or `kUnrecognisable`.
using Review = std::map<std::size_t, int>;

/// A short hash that ties an answer to its image.
std::string image_mark(ImageView image);

/// The format is in docs/files.md. Throws when an answer is not for one of these findings.
Review read_review(std::unique_ptr<Stream> stream, const Findings& findings);
std::string review_text(const Review& review, const Findings& findings);

enum class ReviewStatus : std::uint8_t { unreviewed, confirmed, relabelled, unrecognisable };
inline constexpr std::array<std::string_view, 4> kReviewStatusNames{"unreviewed", "confirmed",
                                                                    "relabelled", "unrecognisable"};

/// Findings, with what a person made of them.
struct ReviewedFindings {
  [[nodiscard]] ReviewStatus status(std::size_t row) const;
  /// The person's, where there is one, or else the referee's.
  [[nodiscard]] int label(std::size_t row) const;
  /// The rows that a person did not call unrecognisable.
  [[nodiscard]] std::vector<std::size_t> usable_rows() const;
  /// The findings of those rows, with the person's labels.
  [[nodiscard]] Findings usable() const;
  /// Whether the findings that nobody reviewed can be relied on. A review overrules the referee.
  [[nodiscard]] bool is_reliable() const;
  /// The rows to learn from or to judge a model by: the usable ones, or in an unreliable run only
  /// those that a person labelled.
  [[nodiscard]] std::vector<std::size_t> trusted_rows() const;
  [[nodiscard]] ImageSet select(std::span<const std::size_t> rows) const;

  Findings findings;
  Review review;
  bool referee_is_reliable = true;
};

/// The one reader of a run folder: its findings, its review, and what it says of its referee.
ReviewedFindings read_run(const Path& folder);

}  // namespace faultline::data
