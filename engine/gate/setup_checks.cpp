#include "engine/gate/setup_checks.hpp"

#include <fmt/ranges.h>

#include <cmath>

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

Matrix cut_at(Matrix log_probabilities, float log_odds, const oracle::OutputMapping& mapping) {
  const Index second = std::ranges::find(mapping.columns, 1) - mapping.columns.begin();
  for (Index row = 0; row < log_probabilities.rows(); ++row) {
    if (oracle::answer_of(log_probabilities, row) != kNoAnswer)
      log_probabilities(row, second) -= log_odds;
  }
  return log_probabilities;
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

std::optional<GateCheck> threshold_check(const oracle::Model& reference, const Answers& answers,
                                         const Waivers& waivers,
                                         const oracle::Allowances& allowances,
                                         const ClassNames& names) {
  const oracle::OutputMapping& mapping = reference.mapping;
  if (!mapping.is_lone || mapping.cut || std::ranges::count(mapping.columns, 1) == 0) return {};
  const auto& [scores, labels, groups, rows] = answers;
  const double usual = oracle::balanced_accuracy(scores[0], labels);
  for (const float share : kOtherThresholds) {
    const float log_odds = std::log(share / (1 - share));
    const Matrix theirs = cut_at(scores[0], log_odds, mapping);
    if (oracle::balanced_accuracy(theirs, labels) < usual - kMostLostToThreshold) continue;
    const Tally tally(
        oracle::answer_pairs(theirs, cut_at(scores[1], log_odds, mapping), labels, groups),
        waivers);
    for (int label = 0; label < std::ssize(names); ++label) {
      std::vector<oracle::AnswerPair> own = tally.pairs;
      std::erase_if(own, [&](const oracle::AnswerPair& pair) { return pair.label != label; });
      const RealQuestion question(own, allowances, label, names.size() * kOtherThresholds.size());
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
  const auto wrong = [&](int oracle::AnswerPair::* answer) {
    return std::ranges::count_if(
        real.pairs, [&](const oracle::AnswerPair& pair) { return pair.*answer != pair.label; });
  };
  const auto theirs = wrong(&oracle::AnswerPair::first);
  const auto own = wrong(&oracle::AnswerPair::second);
  if (dataset.measuring_split() != data::Split::whole || theirs - own < kFewestSuspectFixes ||
      static_cast<double>(own) > kSuspectErrorShare * static_cast<double>(theirs))
    return {};
  return open(fmt::format(
      "The candidate gets only {} images wrong, and the reference {}, as if it had been trained on "
      "them. Give others, or if it was not, name the split test.",
      with_commas(own), with_commas(theirs)));
}

}  // namespace faultline
