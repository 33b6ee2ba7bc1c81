#include "engine/gate/checks.hpp"

#include <fmt/ranges.h>
#include <set>

#include "core/text.hpp"
#include "data/results/findings.hpp"
#include "engine/report/sentences.hpp"
#include "engine/report/weakness_words.hpp"
#include "engine/weaknesses/find.hpp"

namespace faultline {
namespace {

/// Training again with another seed can add this share to a model's errors.
constexpr double kUsualAddedErrors = 0.05;
/// A pass must rule out a further loss of this much accuracy, or of this share of the reference's
/// errors if that is more.
constexpr double kUnnoticedDrop = 0.01;
constexpr double kUnnoticedAddedErrors = 0.25;
/// Likewise within one class.
constexpr double kUnnoticedClassDrop = 0.25;
/// Training again with another seed moves a class's accuracy by less than this.
constexpr double kUsualClassDrop = 0.05;
constexpr int kFewestConfirmed = 3;
/// Smaller counts of findings are within the noise of a search.
constexpr int kFewestRegressions = 30;
/// With fewer in a class, even a drop of 60 points might not be confirmed.
constexpr std::size_t kFewestPictures = 30;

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

std::string waived_sentence(const std::map<std::string, int>& waived) {
  std::vector<std::string> counts;
  counts.reserve(waived.size());
  for (const auto& [name, count] : waived)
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

GateCheck real_images_check(const Tally& tally, const ClassNames& names,
                            std::optional<double> allowed) {
  const oracle::Flips& flips = tally.flips;
  const double errors =
      static_cast<double>(std::ranges::count_if(
          tally.pairs, [](const oracle::AnswerPair& pair) { return pair.first != pair.label; })) /
      std::max(1, flips.images);
  const double tolerance = allowed.value_or(kUsualAddedErrors * errors);
  const double unnoticed = tolerance + std::max(kUnnoticedDrop, kUnnoticedAddedErrors * errors);
  const auto [drop, low, high] = flips.accuracy_drop();
  const double whole_drop = tally.unwaived.accuracy_drop().value;
  GateCheck check = with_counts("real images", tally);
  check.reason = fmt::format("{} in {} images. Accuracy changes by {:+.2f} points",
                             counts_of(tally), with_commas(flips.images), 0 - 100 * whole_drop);
  if (!tally.waived.empty())
    check.reason += fmt::format(", and by {:+.2f} without what is waived", 0 - 100 * drop);
  check.reason += fmt::format(" (95% interval {:+.2f} to {:+.2f}; McNemar's p = {:.2g}).",
                              -100 * high, -100 * low, flips.p_value()) +
                  waived_sentence(tally.waived) +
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
  } else if (high > unnoticed) {
    check.verdict = GateVerdict::inconclusive;
    check.reason += fmt::format(" There are too few pictures to rule out a loss of {:.1f} points.",
                                100 * unnoticed);
  }
  return check;
}

GateCheck suite_check(const std::string& name, const Tally& tally, const ClassNames& names,
                      double tolerance) {
  const int images = tally.flips.images;
  GateCheck check = with_counts("suite " + name, tally);
  check.reason = fmt::format("{} in {} images.", counts_of(tally), with_commas(images)) +
                 waived_sentence(tally.waived);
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
  check.reason = counts_of(tally) + ", with equal effort for each." + waived_sentence(tally.waived);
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
    } else if (confirmed.value_or(kFewestConfirmed) < kFewestConfirmed) {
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
  check.reason =
      sentences.empty()
          ? fmt::format(
                "Each of {} classes was measured, and none is clearly worse by over {:.0f} points.",
                classes.size(), 100 * (tolerance + kUsualClassDrop))
          : fmt::format("{}", fmt::join(sentences, " "));
  return check;
}

GateCheck weakness_check(const std::vector<Weakness>& weaknesses, const WeaknessSearch& search,
                         std::int64_t budget, const Tally& real,
                         std::span<const ClassEvidence> classes, const ClassNames& names,
                         const std::map<std::string, int>& waived) {
  std::vector<std::set<int>> pictures(names.size());
  for (const oracle::AnswerPair& pair : real.pairs) pictures[pair.label].insert(pair.picture);
  ClassNames scarce;
  std::size_t missing = 0;
  for (const ClassEvidence& evidence : classes) {
    if (pictures[evidence.label].size() >= kFewestPictures) continue;
    scarce.push_back(names[evidence.label]);
    missing += kFewestPictures - pictures[evidence.label].size();
  }
  GateCheck check{.name = "weaknesses",
                  .waivers = Named<int>(waived.begin(), waived.end()),
                  .too_few_images = scarce};
  std::vector<std::string> sentences;
  for (const Weakness& weakness : weaknesses) {
    if (weakness.model == 1) sentences.push_back(weakness.text);
  }
  if (!sentences.empty()) {
    check.verdict = GateVerdict::fail;
  } else {
    if (!scarce.empty())
      sentences.push_back(
          fmt::format("There are too few real images of {} to confirm a weakness: a class needs {} "
                      "different pictures, so {} more in all.",
                      listed_classes(scarce), kFewestPictures,
                      with_commas(static_cast<std::int64_t>(missing))));
    if (const std::int64_t needed = kFewestQueriesPerClass * std::ssize(classes); budget < needed)
      sentences.push_back(
          fmt::format("A verdict on {} classes needs {} queries, and the budget allowed {}.",
                      classes.size(), with_commas(needed), with_commas(budget)));
    if (!sentences.empty()) check.verdict = GateVerdict::inconclusive;
  }
  if (sentences.empty())
    sentences = {fmt::format("None was confirmed in the candidate, in {} classes.", classes.size()),
                 ruled_out_sentence(search)};
  check.reason =
      std::string(trim(fmt::format("{}", fmt::join(sentences, " ")))) + waived_sentence(waived);
  return check;
}

void add_interface_checks(const std::vector<oracle::Model>& models,
                          std::vector<GateCheck>& checks) {
  const auto add = [&](const char* name, GateVerdict verdict, const std::string& reason) {
    checks.push_back({name, verdict, reason});
  };
  const oracle::Model& reference = models[0];
  if (reference.unread_outputs > 0 &&
      (reference.card.labels.empty() || reference.card.guessed_labels)) {
    add("outputs", GateVerdict::inconclusive,
        "The reference has an output for which the data has no class, so that was not tested. Add "
        "its images, or state `labels` in the reference's card.");
  }
  if (reference.has_open_scaling) {
    add("preprocessing", GateVerdict::inconclusive,
        models[1].other_scaling +
            " The reference does as well with either, so both were fed the latter. State in the "
            "reference's card how it is deployed.");
  } else if (const std::string& cause = models[1].other_scaling; !cause.empty())
    add("preprocessing", GateVerdict::fail,
        cause + " If the change is meant, state it in the candidate's card, and not as `guessed`.");
  if (const std::string& cause = models[1].other_order; !cause.empty())
    add("class order", GateVerdict::fail,
        cause +
            " If the change is meant, state `labels` in the candidate's card, and not as "
            "`guessed`.");
}

}  // namespace faultline
