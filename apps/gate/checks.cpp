#include "apps/gate/checks.hpp"

#include <fmt/ranges.h>

#include "apps/options/classes.hpp"
#include "apps/options/inputs.hpp"
#include "data/formats/csv.hpp"
#include "data/text.hpp"
#include "oracle/scores/flips.hpp"
#include "oracle/scores/intervals.hpp"

namespace faultline::apps {
namespace {

/// A pass must rule out a loss of this much accuracy beyond the tolerance.
constexpr double kUnnoticedDrop = 0.01;
/// Smaller counts of findings are within the noise of a search.
constexpr int kFewestRegressions = 30;

Json tally_json(const Tally& tally) {
  return {{"regressions", tally.flips.only_second_wrong},
          {"fixes", tally.flips.only_first_wrong},
          {"waived", tally.waived}};
}

std::string counts_of(const Tally& tally) {
  return fmt::format(
      "{} regressions and {} fixes{}", data::with_commas(tally.flips.only_second_wrong),
      data::with_commas(tally.flips.only_first_wrong),
      tally.waived == 0 ? "" : fmt::format(" ({} waived)", data::with_commas(tally.waived)));
}

}  // namespace

bool Waivers::covers(int label, int answer) const {
  return std::ranges::any_of(confusions, [&](const auto& confusion) {
    return (confusion.first == kAnyClass || confusion.first == label) &&
           (confusion.second == kAnyClass || confusion.second == answer);
  });
}

Waivers read_waivers(std::unique_ptr<data::Stream> stream,
                     const std::vector<std::string>& class_names) {
  Waivers waivers;
  for (const auto& [cells, place] : data::read_columns(std::move(stream), {"label", "answer"}))
    waivers.confusions.emplace_back(class_or_any(cells[0], class_names, place),
                                    class_or_any(cells[1], class_names, place));
  return waivers;
}

void Tally::add(int label, int reference, int candidate, const Waivers& waivers) {
  if ((reference == label) == (candidate == label)) return;
  if (waivers.covers(label, reference == label ? candidate : reference)) {
    ++waived;
  } else {
    flips.add(label, reference, candidate);
  }
}

Check real_images_check(const Tally& tally, int images, double tolerance) {
  const auto [drop, low, high] = oracle::accuracy_drop(tally.flips, images);
  const double chance = tally.flips.p_value();
  Check check{.name = "real images",
              .reason = fmt::format("{} in {} images. Accuracy changes by {:+.2f} points (95% "
                                    "interval {:+.2f} to {:+.2f}; McNemar's p = {:.2g}).",
                                    counts_of(tally), data::with_commas(images), 0 - 100 * drop,
                                    -100 * high, -100 * low, chance),
              .figures = tally_json(tally)};
  check.figures.update({{"images", images},
                        {"accuracy_drop", drop},
                        {"interval", {low, high}},
                        {"p_value", chance}});
  if (chance < oracle::kSignificance && low > tolerance) {
    check.verdict = GateVerdict::fail;
  } else if (high > tolerance + kUnnoticedDrop) {
    check.verdict = GateVerdict::inconclusive;
    check.reason += " There are too few images to rule out a loss of a point.";
  }
  return check;
}

Check suite_check(const std::string& name, const Tally& tally, int images, double tolerance) {
  Check check{
      "suite " + name,
      tally.flips.only_second_wrong > tolerance * images ? GateVerdict::fail : GateVerdict::pass,
      fmt::format("{} in {} images.", counts_of(tally), data::with_commas(images)),
      tally_json(tally)};
  check.figures["images"] = images;
  return check;
}

Check search_check(const Tally& tally, double most_ratio, const std::vector<std::string>& doubts) {
  Check check{.name = "search",
              .reason = counts_of(tally) + ", with equal effort for each.",
              .figures = tally_json(tally)};
  const int regressions = tally.flips.only_second_wrong;
  if (!doubts.empty()) {
    check.verdict = GateVerdict::inconclusive;
    check.reason += fmt::format(" {}", fmt::join(doubts, " "));
  } else if (regressions >= kFewestRegressions &&
             regressions > most_ratio * tally.flips.only_first_wrong) {
    check.verdict = GateVerdict::fail;
    check.reason += fmt::format(" That is over {} regressions to a fix.", most_ratio);
  }
  return check;
}

}  // namespace faultline::apps
