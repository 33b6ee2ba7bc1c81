#include "engine/figures/fitness.hpp"

#include <fmt/ranges.h>

#include <map>

#include "core/text.hpp"
#include "engine/figures/measurement.hpp"
#include "engine/report/format.hpp"
#include "oracle/scores/intervals.hpp"

namespace faultline {
namespace {

/// As shares of what real images reach.
constexpr double kLeastLabelsKept = 0.85;
constexpr double kLeastPrecision = 0.6;
constexpr double kLeastRecall = 0.5;
/// Above the share of real images that are near copies too.
constexpr double kMostCopies = 0.1;

std::array<double, 2> interval_of(double share, std::int64_t images) {
  const Share own =
      share_of(std::llround(share * static_cast<double>(images)), images).value_or(Share());
  return {own.low, own.high};
}

void add_intervals(Scores& scores) {
  scores.precision_interval = interval_of(scores.precision, scores.images);
  scores.recall_interval = interval_of(scores.recall, scores.reference_images);
}

/// Only a shortfall beyond the interval counts, so a small class is not failed by chance.
std::optional<std::string> fault_of(const Scores& scores, bool may_copy) {
  if (!scores.real) return {};
  if (scores.labels_kept && scores.real_labels_kept &&
      scores.labels_kept->high < kLeastLabelsKept * scores.real_labels_kept->accuracy)
    return "too many lose their label";
  if (interval_of(scores.precision, scores.images)[1] < kLeastPrecision * scores.real->precision)
    return "too few look real";
  if (interval_of(scores.recall, scores.reference_images)[1] < kLeastRecall * scores.real->recall)
    return "they miss much of the real variety";
  if (!may_copy && interval_of(scores.copies, scores.images)[0] > scores.real->copies + kMostCopies)
    return "too many copy training images";
  return {};
}

}  // namespace

void add_labels_kept(const oracle::Referee& referee, const data::ImageSet& set,
                     const data::ImageSet& real, ScoreResult& result) {
  for (const auto& [images, share] :
       {std::pair(&set, &Scores::labels_kept), std::pair(&real, &Scores::real_labels_kept)}) {
    const Matrix answers = referee.judge.look(images->images).log_probabilities;
    result.*share = accuracy_of(answers, images->labels);
    const auto members = images->rows_by_class(static_cast<int>(answers.cols()));
    for (ClassScores& entry : result.classes) {
      const std::vector<std::size_t>& rows = members.at(entry.label);
      entry.*share = accuracy_of(answers(rows, Eigen::all), std::vector(rows.size(), entry.label));
    }
  }
}

void add_fitness(const std::string& subject, bool may_copy, ScoreResult& result) {
  add_intervals(result);
  std::map<std::string, std::vector<std::string>> unfit;
  for (ClassScores& entry : result.classes) {
    add_intervals(entry);
    entry.unfit_because = fault_of(entry, may_copy);
    if (entry.unfit_because) unfit[*entry.unfit_because].push_back(entry.name);
  }
  std::vector<std::string> clauses;
  clauses.reserve(unfit.size());
  for (const auto& [reason, names] : unfit)
    clauses.push_back(fmt::format("for {}, where {}", listed_classes(names), reason));
  const std::optional<std::string> whole = fault_of(result, may_copy);
  if (!result.real) {
    result.verdict = "There are too few real images to give a verdict.";
    return;
  }
  result.is_fit = clauses.empty() && !whole;
  result.verdict =
      !clauses.empty()
          ? fmt::format("{} is not fit for use {}.", subject, fmt::join(clauses, "; nor "))
      : whole ? fmt::format("{} is not fit for use: of its images, {}.", subject, *whole)
              : subject + " is fit for use.";
  if (!result.labels_kept) {
    result.verdict +=
        " Labels were not checked: that needs labelled images and a generator file's referee.";
    return;
  }
  result.verdict +=
      fmt::format(" The referee keeps {} of its labels ({} to {}), and {} of real ones.",
                  percent(result.labels_kept->accuracy, 0), percent(result.labels_kept->low, 0),
                  percent(result.labels_kept->high, 0),
                  percent(result.real_labels_kept.value_or(Share()).accuracy, 0));
}

}  // namespace faultline
