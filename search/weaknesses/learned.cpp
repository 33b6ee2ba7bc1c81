#include "search/weaknesses/learned.hpp"

#include <utility>

#include "search/weaknesses/latent_race.hpp"

namespace faultline::search {
namespace {

constexpr double kRacingShare = 0.8;
/// Between two trainings of one recipe, one way's drop is often so many times the other's.
constexpr double kTimesOpposite = 2;
/// A larger drop the other way is a fault of that model, which must not excuse one of this.
constexpr double kMostForOpposite = 0.2;
/// Like a named condition, an edit is needless when this share of the drop is there without it.
constexpr double kDropWithoutEdit = 0.5;
/// A named weakness explains a learned one when it has this share of its drop.
constexpr double kExplainingDrop = 0.8;
/// A weakness of one class stands beside one of all when its drop is so many times as large.
constexpr double kClassBesideAll = 3;

bool are_opposed(Comparison a, Comparison b) { return a.weaker == b.other && a.other == b.weaker; }

/// The greatest drop that the same search surely found against the other model.
double opposite_drop(const Claim& claim, std::span<const MeasuredClaim> all) {
  double most = 0;
  for (const MeasuredClaim& other : all) {
    if (are_opposed(claim.comparison, other.comparison) &&
        claim.rule.classes.empty() == other.rule.classes.empty())
      most = std::max(most, other.decision.interval.low);
  }
  return most;
}

double unedited_drop(Trials& trials, const MeasuredClaim& claim) {
  std::vector<Trial> plain = claim.held_out;
  for (Trial& trial : plain) trial.edits = {};
  trials.run(plain);
  return TrialCounts(plain, claim.comparison).drop();
}

bool explains(const MeasuredClaim& other, const MeasuredClaim& claim, double share) {
  const bool is_wider = other.rule.classes.empty() && !claim.rule.classes.empty();
  return other.comparison == claim.comparison && other.rule.has_classes_of(claim.rule) &&
         other.counts.drop() * (is_wider ? kClassBesideAll : 1 / share) >= claim.counts.drop();
}

}  // namespace

LearnedWeaknesses find_learned_weaknesses(Trials& trials, const gan::Editor& editor, bool evolves) {
  Random random = Random(trials.setup.seed).fork("learned");
  const WeaknessSetup& setup = trials.setup;
  // An aimed GAN finds some gap between any two trainings, so there only the surplus is a weakness.
  const bool is_retrained = setup.allowances.change == oracle::Change::retraining;
  const std::vector<Comparison> comparisons =
      comparisons_of(setup.models.size(), setup.tests_only_last && !is_retrained);
  const std::int64_t each =
      std::llround(kRacingShare * static_cast<double>(trials.budget() - trials.spent())) /
      std::ssize(comparisons);
  std::vector<Claim> claims;
  for (const Comparison comparison : comparisons)
    std::ranges::move(race_latents(trials, editor, comparison, each, evolves, random),
                      std::back_inserter(claims));

  const auto for_chance = [&](const Claim& claim, std::span<const MeasuredClaim> all) {
    return is_retrained ? std::min(kMostForOpposite, kTimesOpposite * opposite_drop(claim, all))
                        : 0;
  };
  LearnedWeaknesses found;
  found.measured = measure_held_out(trials, claims, kLearnedSignificance, random, for_chance);
  for (const MeasuredClaim& claim : found.measured) {
    if (setup.tests_only_last && claim.comparison.weaker == 0) continue;
    const bool is_sure = claim.decision.interval.low > 0;
    if (!is_sure || unedited_drop(trials, claim) < kDropWithoutEdit * claim.counts.drop())
      found.add(claim);
  }
  std::vector<MeasuredClaim> passed = std::exchange(found.confirmed, {});
  std::ranges::stable_sort(passed, std::greater{}, [](const MeasuredClaim& claim) {
    return std::pair(claim.rule.classes.empty(), claim.counts.drop());
  });
  for (const MeasuredClaim& claim : passed) {
    if (std::ranges::none_of(found.confirmed,
                             [&](const auto& other) { return explains(other, claim, 1); }))
      found.confirmed.push_back(claim);
  }
  found.queries = trials.spent();
  return found;
}

MeasuredClaim* explanation_of(const MeasuredClaim& learned, std::span<MeasuredClaim> named) {
  const auto found = std::ranges::find_if(named, [&](const MeasuredClaim& other) {
    return !other.rule.learned && !other.rule.edits.empty() &&
           explains(other, learned, kExplainingDrop);
  });
  return found == named.end() ? nullptr : &*found;
}

}  // namespace faultline::search
