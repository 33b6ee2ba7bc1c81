#include "engine/gate/setup_checks.hpp"

#include <fmt/ranges.h>

#include <cmath>
#include <numeric>

#include "core/format.hpp"
#include "core/text.hpp"
#include "oracle/detection/defects.hpp"
#include "oracle/detection/label_map.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline {
namespace {

constexpr std::array kOtherThresholds{0.4F, 0.6F, 0.3F, 0.7F, 0.2F, 0.8F, 0.1F, 0.9F};
/// A threshold could be the deployed one unless it costs the reference more, in the mean of its two
/// recalls.
constexpr double kMostLostToThreshold = 0.15;
/// A candidate that mends so many of the reference's mistakes, and leaves no more than this share
/// of them, may have learnt the images by heart.
constexpr int kFewestSuspectFixes = 15;
constexpr double kSuspectErrorShare = 0.1;

/// The answers of a model with one output, had that been cut at these log-odds.
std::vector<oracle::Answer> cut_at(std::vector<oracle::Answer> answers, std::span<const int> labels,
                                   float log_odds, const oracle::OutputMapping& mapping) {
  for (std::size_t row = 0; oracle::Answer& answer : answers) {
    const int label = labels[row++];
    if (answer.label == kNoAnswer) continue;
    const float margin = answer.margin + (mapping.columns[label] == 1 ? -log_odds : log_odds);
    answer = {margin > 0 ? label : 1 - label, margin, margin > 0};
  }
  return answers;
}

double mean_recall(std::span<const oracle::Answer> answers, std::span<const int> labels) {
  std::array<std::vector<oracle::Answer>, 2> by_class;
  for (std::size_t row = 0; row < answers.size(); ++row)
    by_class.at(labels[row]).push_back(answers[row]);
  return std::midpoint(oracle::accuracy(by_class[0]), oracle::accuracy(by_class[1]));
}

}  // namespace

std::vector<GateCheck> interface_checks(const std::vector<oracle::Model>& models) {
  using enum GateVerdict;
  const oracle::Model& reference = models[0];
  const oracle::Model& candidate = models[1];
  std::vector<GateCheck> checks;
  for (const auto& [name, text] : candidate.defects) {
    if (std::ranges::count(reference.defects, name, &oracle::Defect::name) == 0)
      checks.push_back({name, fail, text});
  }
  for (const auto& [name, text] : reference.defects) {
    if (name == oracle::kRandomNumbers || name == oracle::kBatches)
      checks.push_back({name, inconclusive, text + " So it is no sure reference."});
  }
  if (reference.unread_outputs > 0 &&
      (reference.card.labels.empty() || reference.card.guessed_labels)) {
    checks.push_back(
        {"outputs", inconclusive,
         "The reference has an output for which the data has no class, so that was not tested. Add "
         "its images, or state `labels` in the reference's card."});
  }
  if (reference.has_open_scaling) {
    checks.push_back(
        {"preprocessing", inconclusive,
         fmt::format("{} The reference does as well with either, so both were fed the latter. If "
                     "it is deployed so, state in its card: `{}`.",
                     candidate.other_scaling, reference.scaling.card_lines())});
  } else if (!candidate.other_scaling.empty()) {
    checks.push_back(
        {"preprocessing", fail,
         candidate.other_scaling +
             " If the change is meant, state it in the candidate's card, and not as `guessed`."});
  }
  if (!candidate.other_order.empty())
    checks.push_back({"class order", fail,
                      candidate.other_order +
                          " If the change is meant, state `labels` in the candidate's card, and "
                          "not as `guessed`."});
  std::vector<std::string> doubts = reference.doubts;
  std::ranges::copy(candidate.doubts, std::back_inserter(doubts));
  if (!doubts.empty())
    checks.push_back({"guesses", inconclusive, fmt::format("{}", fmt::join(doubts, " "))});
  return checks;
}

std::optional<GateCheck> threshold_check(const oracle::Model& reference,
                                         const search::Answers& answers,
                                         const search::Waivers& waivers,
                                         const oracle::Allowances& allowances,
                                         const ClassNames& names) {
  const oracle::OutputMapping& mapping = reference.mapping;
  if (!mapping.is_lone || mapping.cut || names.size() != 2 ||
      std::ranges::count(mapping.columns, 1) == 0)
    return {};
  const auto& [scores, labels, groups, rows, is_complete] = answers;
  const double usual = mean_recall(scores[0], labels);
  for (const float share : kOtherThresholds) {
    const float log_odds = std::log(share / (1 - share));
    const auto theirs = cut_at(scores[0], labels, log_odds, mapping);
    if (mean_recall(theirs, labels) < usual - kMostLostToThreshold) continue;
    const Tally tally(
        oracle::answer_pairs(theirs, cut_at(scores[1], labels, log_odds, mapping), labels, groups),
        waivers);
    for (int label = 0; label < std::ssize(names); ++label) {
      std::vector<oracle::AnswerPair> own = tally.pairs;
      std::erase_if(own, [&](const oracle::AnswerPair& pair) { return pair.label != label; });
      const oracle::RealQuestion question(own, allowances, label,
                                          names.size() * kOtherThresholds.size());
      if (question.verdict() != GateVerdict::fail) continue;
      const Weakness loss = question.as_weakness();
      return GateCheck{
          "threshold", GateVerdict::inconclusive,
          fmt::format("The output was cut at {}, which is a guess. At {:.3g} the candidate would "
                      "fail, with {} of {} right against {}. State in the reference's card the "
                      "one that is deployed, as in `threshold = {:.3g}`.",
                      mapping.threshold_of(0), mapping.threshold_of(log_odds),
                      percent(loss.accuracy, 0), quote(names[label]),
                      percent(loss.other_accuracy, 0), mapping.threshold_of(log_odds))};
    }
  }
  return {};
}

std::optional<GateCheck> unseen_images_check(const data::Dataset& dataset, const Tally& real) {
  const auto open = [](const std::string& reason) {
    return GateCheck{"unseen images", GateVerdict::inconclusive, reason};
  };
  if (dataset.measures_training_images())
    return open(
        dataset.measuring_split() == data::Split::train
            ? "The images are a training split, on which a model does better than it will. Give "
              "others, or if neither model was trained on these, name the split test."
            : fmt::format("{} of the images are also in the training split, and a model does "
                          "better on those than it will. Take them out.",
                          with_commas(static_cast<std::int64_t>(dataset.also_in_training))));
  const auto theirs = std::ranges::count(real.pairs, false, &oracle::AnswerPair::first_is_right);
  const auto own = std::ranges::count(real.pairs, false, &oracle::AnswerPair::second_is_right);
  if (dataset.measuring_split() != data::Split::whole || theirs - own < kFewestSuspectFixes ||
      static_cast<double>(own) > kSuspectErrorShare * static_cast<double>(theirs))
    return {};
  return open(fmt::format(
      "The candidate gets only {} images wrong, and the reference {}, as if it had been trained on "
      "them. Give others, or if it was not, name the split test.",
      with_commas(own), with_commas(theirs)));
}

}  // namespace faultline
