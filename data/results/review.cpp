#include "data/results/review.hpp"

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "data/formats/csv.hpp"
#include "data/results/json.hpp"
#include "data/results/results.hpp"

namespace faultline::data {

namespace {

/// A review that confirms less than this share makes a run unreliable.
constexpr double kLeastConfirmed = 0.8;
/// One of so many findings that confirms this share makes it reliable.
constexpr std::size_t kEnoughReviewed = 30;
constexpr double kAmplyConfirmed = 0.9;

bool vouches_for_referee(const Path& path) {
  const auto summary = load_result<RunResult>(path);
  return summary.reliable_before_review.value_or(summary.reliable);
}

}  // namespace

/// The letter keeps a spreadsheet from taking it for a number.
std::string image_mark(ImageView image) { return "h" + sha256(image.pixels).substr(0, 12); }

Review read_review(std::unique_ptr<Stream> stream, const Findings& findings) {
  Review review;
  for (const auto& [cells, place] :
       read_columns(std::move(stream), {"finding", "image", "answer"})) {
    const int row = parse_whole(cells[0]).value_or(-1);
    if (row < 0 || row >= std::ssize(findings.records) ||
        lower(cells[1]) != image_mark(findings.images[row])) {
      throw InputError(place,
                       fmt::format("this run has no finding {} with the image {}", quote(cells[0]),
                                   quote(cells[1])),
                       "Give the answers that were saved from this run's review page.");
    }
    int answer = kUnrecognisable;
    if (lower(cells[2]) != "unrecognisable") {
      answer = parse_whole(cells[2]).value_or(-1);
      if (answer < 0 || answer >= std::ssize(findings.class_names)) {
        throw InputError(place, fmt::format("{} is not an answer", quote(cells[2])),
                         fmt::format("Give a class from 0 to {}, or \"unrecognisable\".",
                                     findings.class_names.size() - 1));
      }
    }
    if (review.emplace(row, answer).first->second != answer)
      throw InputError(place, fmt::format("finding {} has two different answers", row),
                       "Keep one of them.");
  }
  return review;
}

std::string review_text(const Review& review, const Findings& findings) {
  std::string text = "finding,image,answer\n";
  for (const auto& [row, answer] : review) {
    text += fmt::format("{},{},{}\n", row, image_mark(findings.images[row]),
                        answer == kUnrecognisable ? "unrecognisable" : std::to_string(answer));
  }
  return text;
}

ReviewStatus ReviewedFindings::status(std::size_t row) const {
  if (!review.contains(row)) return ReviewStatus::unreviewed;
  if (review.at(row) == kUnrecognisable) return ReviewStatus::unrecognisable;
  return review.at(row) == findings.records[row].label ? ReviewStatus::confirmed
                                                       : ReviewStatus::relabelled;
}

int ReviewedFindings::label(std::size_t row) const {
  return status(row) == ReviewStatus::relabelled ? review.at(row) : findings.records[row].label;
}

std::vector<std::size_t> ReviewedFindings::usable_rows() const {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < findings.records.size(); ++row) {
    if (status(row) != ReviewStatus::unrecognisable) rows.push_back(row);
  }
  return rows;
}

Findings ReviewedFindings::usable() const {
  const std::vector<std::size_t> rows = usable_rows();
  Findings some{
      findings.class_names, findings.model_names, data::select(findings.images, rows), {}};
  for (const std::size_t row : rows)
    some.records.emplace_back(findings.records[row]).label = label(row);
  return some;
}

bool ReviewedFindings::is_reliable() const {
  const auto confirmed = static_cast<double>(std::ranges::count_if(
      review, [&](const auto& answer) { return status(answer.first) == ReviewStatus::confirmed; }));
  const auto reviewed = static_cast<double>(review.size());
  if (confirmed < kLeastConfirmed * reviewed) return false;
  return referee_is_reliable ||
         (review.size() >= kEnoughReviewed && confirmed >= kAmplyConfirmed * reviewed);
}

std::vector<std::size_t> ReviewedFindings::trusted_rows() const {
  std::vector<std::size_t> rows = usable_rows();
  if (!is_reliable()) std::erase_if(rows, [&](std::size_t row) { return !review.contains(row); });
  return rows;
}

ImageSet ReviewedFindings::select(std::span<const std::size_t> rows) const {
  ImageSet set{data::select(findings.images, rows), {}};
  for (const std::size_t row : rows) set.labels.push_back(label(row));
  return set;
}

ReviewedFindings read_run(const Path& folder) {
  ReviewedFindings run{load_findings(folder / "findings.h5"), {}};
  if (const Path review = folder / "review.csv"; exists(review))
    run.review = read_review(open_stream(review), run.findings);
  if (const Path summary = folder / "summary.json"; exists(summary))
    run.referee_is_reliable = vouches_for_referee(summary);
  return run;
}

}  // namespace faultline::data
