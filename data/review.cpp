#include "data/review.hpp"

#include "data/error.hpp"
#include "data/formats/csv.hpp"
#include "data/text.hpp"

namespace faultline::data {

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

Standing ReviewedFindings::standing(std::size_t row) const {
  if (!review.contains(row)) return Standing::unreviewed;
  if (review.at(row) == kUnrecognisable) return Standing::unrecognisable;
  return review.at(row) == findings.records[row].label ? Standing::confirmed : Standing::relabelled;
}

int ReviewedFindings::label(std::size_t row) const {
  return standing(row) == Standing::relabelled ? review.at(row) : findings.records[row].label;
}

std::vector<std::size_t> ReviewedFindings::usable_rows() const {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < findings.records.size(); ++row) {
    if (standing(row) != Standing::unrecognisable) rows.push_back(row);
  }
  return rows;
}

ImageSet ReviewedFindings::select(std::span<const std::size_t> rows) const {
  ImageSet set{data::select(findings.images, rows), {}};
  for (const std::size_t row : rows) set.labels.push_back(label(row));
  return set;
}

}  // namespace faultline::data
