#include "search/weaknesses/trial.hpp"

#include <cmath>
#include <map>

#include "oracle/scores/neighbours.hpp"

namespace faultline::search {

void Trial::take(std::span<const oracle::Answer> own, const IsWaived& is_waived) {
  answers.resize(own.size());
  margins.resize(own.size());
  std::ranges::transform(own, answers.begin(), &oracle::Answer::label);
  std::ranges::transform(own, margins.begin(), &oracle::Answer::margin);
  const bool may_waive = is_waived && std::ranges::any_of(own, &oracle::Answer::is_right);
  is_right.clear();
  for (const oracle::Answer& answer : own)
    is_right.push_back(answer.is_right || (may_waive && is_waived(*this, answer.label)));
}

TrialCounts::TrialCounts(std::span<const Trial> trials, Comparison comparison) {
  for (const Trial& trial : trials) add(trial, comparison);
}

void TrialCounts::add(const Trial& trial, Comparison comparison) {
  ++total;
  right += trial.is_right[comparison.weaker] ? 1 : 0;
  lost += comparison.loss(trial) > 0 ? 1 : 0;
  gained += comparison.loss(trial) < 0 ? 1 : 0;
}

oracle::PairedCounts pooled_counts(std::span<const Trial> trials, Comparison comparison,
                                   std::span<const int> pictures) {
  std::map<int, TrialCounts> by_picture;
  for (const Trial& trial : trials) by_picture[pictures[trial.row]].add(trial, comparison);
  std::vector<oracle::PairedCounts> each;
  each.reserve(by_picture.size());
  for (const auto& [picture, counts] : by_picture) each.push_back(counts.paired());
  return oracle::pooled(each);
}

SoftLoss::SoftLoss(std::span<const Trial> unedited, double width_per_usual_margin) {
  for (std::size_t place = 0; !unedited.empty() && place < unedited[0].margins.size(); ++place) {
    Vector sizes(unedited.size());
    std::ranges::transform(unedited, sizes.begin(),
                           [&](const Trial& trial) { return std::abs(trial.margins[place]); });
    widths_.push_back(width_per_usual_margin *
                      usual_margins_.emplace_back(oracle::quantile(sizes, 0.5)));
  }
}

double SoftLoss::operator()(const Trial& trial, Comparison comparison) const {
  // A waived mistake is right whatever its margin says.
  const auto goes_by_margin = [&](int place) {
    return place < std::ssize(widths_) && widths_[place] > 0 &&
           (trial.margins[place] >= 0 || !trial.is_right[place]);
  };
  if (!goes_by_margin(comparison.weaker) || !goes_by_margin(comparison.other))
    return comparison.loss(trial);
  const auto rightness = [&](int place) {
    return 1 / (1 + std::exp(-trial.margins[place] / widths_[place]));
  };
  return rightness(comparison.other) - rightness(comparison.weaker);
}

}  // namespace faultline::search
