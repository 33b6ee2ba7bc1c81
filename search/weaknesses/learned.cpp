#include "search/weaknesses/learned.hpp"

#include "search/weaknesses/latent_race.hpp"

namespace faultline::search {
namespace {

constexpr double kRacingShare = 0.8;
/// Between two trainings of one recipe, one way's drop is often so many times the other's.
constexpr double kTimesOpposite = 2;
/// Like a named condition, an edit is needless when this share of the drop is there without it.
constexpr double kDropWithoutEdit = 0.5;
/// A named weakness explains a learned one when it has this share of its drop.
constexpr double kExplainingDrop = 0.8;
/// A weakness of one class stands beside one of all when its drop is so many times as large.
constexpr double kClassBesideAll = 3;

bool are_opposed(Comparison a, Comparison b) { return a.weaker == b.other && a.other == b.weaker; }

/// The greatest drop that the same search surely found against the other model.
double opposite_drop(const Claim& claim, std::span<const ConfirmedClaim> all) {
  double most = 0;
  for (const ConfirmedClaim& other : all) {
    if (are_opposed(claim.comparison, other.comparison) &&
        claim.rule.classes.empty() == other.rule.classes.empty())
      most = std::max(most, other.interval.low);
  }
  return most;
}

double unedited_drop(Trials& trials, const ConfirmedClaim& claim) {
  std::vector<Trial> plain = claim.held_out;
  for (Trial& trial : plain) trial.edits = {};
  trials.run(plain);
  return TrialCounts(plain, claim.comparison).drop();
}

/// True when `other` has the same model and all of its classes.
bool covers(const ConfirmedClaim& other, const ConfirmedClaim& claim) {
  const std::vector<int>& wide = other.rule.classes;
  return other.comparison.weaker == claim.comparison.weaker &&
         other.comparison.other == claim.comparison.other &&
         (wide.empty() ||
          (!claim.rule.classes.empty() && std::ranges::includes(wide, claim.rule.classes)));
}

bool says_as_much(const ConfirmedClaim& other, const ConfirmedClaim& claim, double share) {
  const bool is_wider = other.rule.classes.empty() && !claim.rule.classes.empty();
  return covers(other, claim) &&
         other.counts.drop() * (is_wider ? kClassBesideAll : 1 / share) >= claim.counts.drop();
}

}  // namespace

LearnedWeaknesses find_learned_weaknesses(Trials& trials, const gan::Editor& editor, bool evolves) {
  Random random = Random(trials.setup.seed).fork("learned");
  const std::vector<Comparison> comparisons = comparisons_of(trials.setup.models.size());
  const std::int64_t each =
      std::llround(kRacingShare * static_cast<double>(trials.budget() - trials.spent())) /
      std::ssize(comparisons);
  std::vector<Claim> claims;
  for (const Comparison comparison : comparisons)
    std::ranges::move(race_latents(trials, editor, comparison, each, evolves, random),
                      std::back_inserter(claims));

  LearnedWeaknesses found{measure_held_out(trials, claims, kLearnedSignificance, random)};
  std::vector<ConfirmedClaim> passed;
  for (ConfirmedClaim& claim : found.measured) {
    // An aimed GAN finds some gap between any two models, so only the surplus is a weakness.
    claim.least_drop += kTimesOpposite * opposite_drop(claim, found.measured);
    if (claim.interval.low > claim.least_drop &&
        unedited_drop(trials, claim) < kDropWithoutEdit * claim.counts.drop())
      passed.push_back(claim);
  }
  std::ranges::stable_sort(passed, std::greater{}, [](const ConfirmedClaim& claim) {
    return std::pair(claim.rule.classes.empty(), claim.counts.drop());
  });
  for (const ConfirmedClaim& claim : passed) {
    if (std::ranges::none_of(found.confirmed,
                             [&](const auto& other) { return says_as_much(other, claim, 1); }))
      found.confirmed.push_back(claim);
  }
  found.queries = trials.spent();
  return found;
}

ConfirmedClaim* explanation_of(const ConfirmedClaim& learned, std::span<ConfirmedClaim> named) {
  const auto found = std::ranges::find_if(named, [&](const ConfirmedClaim& other) {
    return !other.rule.learned && !other.rule.edits.empty() &&
           says_as_much(other, learned, kExplainingDrop);
  });
  return found == named.end() ? nullptr : &*found;
}

}  // namespace faultline::search
