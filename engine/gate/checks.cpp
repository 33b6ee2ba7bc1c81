#include "engine/gate/checks.hpp"

#include <fmt/ranges.h>

#include "core/text.hpp"
#include "data/results/findings.hpp"
#include "engine/report/sentences.hpp"

namespace faultline {
namespace {

/// A pass must rule out a loss of this much accuracy beyond the tolerance.
constexpr double kUnnoticedDrop = 0.01;
/// Likewise within one class.
constexpr double kUnnoticedClassDrop = 0.25;
/// Training again with another seed moves a class's accuracy by less than this.
constexpr double kUsualClassDrop = 0.05;
constexpr int kFewestConfirmed = 3;
/// Smaller counts of findings are within the noise of a search.
constexpr int kFewestRegressions = 30;

GateCheck with_counts(const std::string& name, const Tally& tally) {
  return {.name = name,
          .regressions = tally.flips.only_second_wrong,
          .fixes = tally.flips.only_first_wrong,
          .ties = tally.flips.ties,
          .waived = tally.unwaived.total() - tally.flips.total(),
          .waivers = Named<int>(tally.waived.begin(), tally.waived.end())};
}

std::string counts_of(const Tally& tally) {
  return fmt::format("{} regressions and {} fixes", with_commas(tally.flips.only_second_wrong),
                     with_commas(tally.flips.only_first_wrong));
}

std::string waived_sentence(const Tally& tally) {
  std::vector<std::string> counts;
  counts.reserve(tally.waived.size());
  for (const auto& [name, count] : tally.waived)
    counts.push_back(fmt::format("{} ({})", name, with_commas(count)));
  return counts.empty() ? "" : fmt::format(" Waived: {}.", fmt::join(counts, ", "));
}

std::string commonest_regression(const Tally& tally, const ClassNames& names) {
  std::map<std::pair<int, int>, int> kinds;
  for (const oracle::AnswerPair& pair : tally.pairs) {
    if (pair.first == pair.label && pair.second != pair.label) ++kinds[{pair.label, pair.second}];
  }
  if (kinds.empty()) return "";
  const auto [kind, count] =
      *std::ranges::max_element(kinds, {}, [](const auto& entry) { return entry.second; });
  return fmt::format(" Most often, the candidate takes {} for {} ({}).", names[kind.first],
                     data::answer_name(names, kind.second), with_commas(count));
}

}  // namespace

Tally::Tally(std::vector<oracle::AnswerPair> answers, const Waivers& waivers)
    : pairs(std::move(answers)), unwaived(oracle::Flips::of(pairs)) {
  for (const auto& [confusion, name] : waivers.names) waived[name] = 0;
  for (auto& [label, reference, candidate, picture, is_tie] : pairs) {
    if ((reference == label) == (candidate == label)) continue;
    if (const auto waiver = waivers.covering(label, reference == label ? candidate : reference)) {
      ++waived[waivers.names.at(*waiver)];
      candidate = reference;
    }
  }
  flips = oracle::Flips::of(pairs);
}

GateCheck real_images_check(const Tally& tally, const ClassNames& names, double tolerance) {
  const oracle::Flips& flips = tally.flips;
  const auto [drop, low, high] = flips.accuracy_drop();
  const double whole_drop = tally.unwaived.accuracy_drop().value;
  GateCheck check = with_counts("real images", tally);
  check.reason = fmt::format("{} in {} images. Accuracy changes by {:+.2f} points",
                             counts_of(tally), with_commas(flips.images), 0 - 100 * whole_drop);
  if (!tally.waived.empty())
    check.reason += fmt::format(", and by {:+.2f} without what is waived", 0 - 100 * drop);
  check.reason += fmt::format(" (95% interval {:+.2f} to {:+.2f}; McNemar's p = {:.2g}).",
                              -100 * high, -100 * low, flips.p_value()) +
                  waived_sentence(tally) +
                  duplicates_and_ties(flips.images, flips.pictures, flips.ties);
  check.images = flips.images;
  check.pictures = flips.pictures;
  check.accuracy_drop = drop;
  check.accuracy_drop_with_waived = whole_drop;
  check.interval = {low, high};
  check.p_value = flips.p_value();
  if (flips.favours_first() && low > tolerance) {
    check.verdict = GateVerdict::fail;
    check.reason += commonest_regression(tally, names);
  } else if (high > tolerance + kUnnoticedDrop) {
    check.verdict = GateVerdict::inconclusive;
    check.reason += " There are too few pictures to rule out a loss of a point.";
  }
  return check;
}

GateCheck suite_check(const std::string& name, const Tally& tally, const ClassNames& names,
                      double tolerance) {
  const int images = tally.flips.images;
  GateCheck check = with_counts("suite " + name, tally);
  check.reason = fmt::format("{} in {} images.", counts_of(tally), with_commas(images)) +
                 waived_sentence(tally);
  check.images = images;
  if (images == 0) {
    check.verdict = GateVerdict::inconclusive;
    check.reason =
        "It has no images, or is an unreliable run of which no person has confirmed any.";
  } else if (tally.flips.only_second_wrong > tolerance * images) {
    check.verdict = GateVerdict::fail;
    check.reason += commonest_regression(tally, names);
  }
  return check;
}

GateCheck search_check(const Tally& tally, const ClassNames& names, double most_ratio,
                       const std::vector<std::string>& cautions) {
  GateCheck check = with_counts("search", tally);
  check.reason = counts_of(tally) + ", with equal effort for each." + waived_sentence(tally);
  const int regressions = tally.flips.only_second_wrong;
  if (!cautions.empty()) {
    check.verdict = GateVerdict::inconclusive;
    check.reason += fmt::format(" {}", fmt::join(cautions, " "));
  } else if (regressions >= kFewestRegressions &&
             regressions > most_ratio * tally.flips.only_first_wrong) {
    check.verdict = GateVerdict::fail;
    check.reason += fmt::format(" That is over {} regressions to a fix.", most_ratio) +
                    commonest_regression(tally, names);
  }
  return check;
}

GateCheck classes_check(const Tally& real, std::span<const ClassEvidence> classes,
                        const ClassNames& names, double tolerance) {
  std::vector<std::vector<oracle::AnswerPair>> by_class(names.size());
  for (const oracle::AnswerPair& pair : real.pairs) by_class[pair.label].push_back(pair);
  ClassNames worse;
  ClassNames scarce;
  ClassNames unsearched;
  ClassNames unknown;
  for (const auto& [label, queries, confirmed] : classes) {
    const oracle::Flips flips = oracle::Flips::of(by_class[label]);
    const auto [drop, low, high] = flips.accuracy_drop();
    // Bonferroni's correction, since every class is a test of its own.
    if (flips.p_value() * static_cast<double>(classes.size()) < oracle::kSignificance &&
        low > tolerance + kUsualClassDrop) {
      worse.push_back(fmt::format("{} ({:+.1f} points)", names[label], -100 * drop));
    } else if (high > tolerance + kUnnoticedClassDrop) {
      scarce.push_back(names[label]);
    } else if (queries == 0) {
      unsearched.push_back(names[label]);
    } else if (confirmed < kFewestConfirmed) {
      unknown.push_back(names[label]);
    }
  }
  GateCheck check{.name = "classes",
                  .worse = worse,
                  .too_few_images = scarce,
                  .not_searched = unsearched,
                  .unknown_to_referee = unknown};
  std::vector<std::string> sentences;
  for (const auto& [list, text] :
       {std::pair(&worse, "The candidate is clearly worse on real images of {}."),
        {&scarce, "There are too few real images of {} to rule out a large loss."},
        {&unsearched, "The search never reached {}; give more --queries."},
        {&unknown, "The referee hardly recognises {}, so a search finds nothing there."}}) {
    if (!list->empty()) sentences.push_back(fmt::format(fmt::runtime(text), listed_classes(*list)));
  }
  check.verdict = !worse.empty()      ? GateVerdict::fail
                  : sentences.empty() ? GateVerdict::pass
                                      : GateVerdict::inconclusive;
  check.reason = sentences.empty() ? fmt::format(
                                         "Each of {} classes was measured and searched, and none "
                                         "is clearly worse by over {:.0f} points.",
                                         classes.size(), 100 * (tolerance + kUsualClassDrop))
                                   : fmt::format("{}", fmt::join(sentences, " "));
  return check;
}

}  // namespace faultline
