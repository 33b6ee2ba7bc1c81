#include "oracle/referee/referee.hpp"

#include <algorithm>

#include "oracle/scores/shares.hpp"

namespace faultline::oracle {

void Calibration::measure(std::span<const Verdict> verdicts, std::span<const int> labels) {
  double right = 0;
  double taken = 0;
  double taken_right = 0;
  for (std::size_t i = 0; i < verdicts.size(); ++i) {
    const double hit = verdicts[i].label == labels[i] ? 1 : 0;
    right += hit;
    taken += verdicts[i].accepted() ? 1 : 0;
    taken_right += verdicts[i].accepted() ? hit : 0;
  }
  images = static_cast<int>(verdicts.size());
  accuracy = right / images;
  accepted = taken / images;
  accepted_accuracy = taken_right / std::max(1.0, taken);
}

RefereeInfo Referee::info() const {
  return {.strictness = strictness,
          .model = labeller ? std::optional(labeller->name()) : std::nullopt,
          .held_out_images = calibration.images,
          .accuracy = calibration.accuracy,
          .accepted = calibration.accepted,
          .accepted_accuracy = calibration.accepted_accuracy,
          .least_confidence = calibration.confidence,
          .copy_radius = duplicate_radius()};
}

data::Rows Referee::confirmed_rows(const data::ImageSet& set) const {
  const std::vector<Verdict> verdicts = assess(set.images, Depth::until_refused);
  data::Rows rows;
  for (std::size_t row = 0; row < verdicts.size(); ++row) {
    if (verdicts[row].accepted() && verdicts[row].label == set.labels[row]) rows.push_back(row);
  }
  return rows;
}

data::Rows Referee::unseen_rows(const data::ImageSource& real, data::Rows rows) const {
  std::erase_if(
      rows, [&](std::size_t row) { return std::ranges::binary_search(seen, real.checksum(row)); });
  return rows;
}

std::optional<Share> Referee::share_confirmed(const data::ImageSource& real,
                                              const data::Rows& rows) const {
  const data::Rows unseen = unseen_rows(real, rows);
  if (unseen.empty()) return {};
  return share_of(std::ssize(confirmed_rows(real.select(unseen))), std::ssize(unseen));
}

}  // namespace faultline::oracle
