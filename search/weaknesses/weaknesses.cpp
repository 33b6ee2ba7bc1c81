#include "search/weaknesses/weaknesses.hpp"

#include <cmath>
#include <deque>
#include <map>
#include <utility>

#include "core/text.hpp"
#include "oracle/scores/flips.hpp"

namespace faultline::search {
namespace {

constexpr double kConfirmingShare = 0.15;
constexpr std::int64_t kMostHeldOut = 2000;
constexpr std::int64_t kQueriesPerClaim = 150;
constexpr std::int64_t kFewestClaims = 3;
/// The budget for one comparison holds about so many of the smallest measurements.
constexpr std::int64_t kUnitsInBudget = 2000;

std::vector<const Trial*> places_of(std::span<const std::vector<Trial>> lists) {
  std::vector<const Trial*> places;
  for (const std::vector<Trial>& list : lists) {
    for (const Trial& trial : list) places.push_back(&trial);
  }
  return places;
}

std::vector<Claim> propose(Trials& trials, const Exploration& seen, const Random& random) {
  const std::vector<Comparison> comparisons = comparisons_of(trials.setup.models.size());
  const auto unit = static_cast<std::size_t>(std::clamp<std::int64_t>(
      trials.budget() / kUnitsInBudget / std::max(2L, std::ssize(comparisons)), 4, 100));
  const std::int64_t ceiling =
      std::llround((1 - kConfirmingShare) * static_cast<double>(trials.budget()));
  const RuleMiner unedited(trials.setup, places_of({&seen.unedited, 1}));
  std::deque<Proposer> proposers;
  for (const Comparison comparison : comparisons)
    proposers.emplace_back(trials, seen, comparison, unit, ceiling, random)
        .propose_unedited(unedited);

  // The best lead goes first, whichever model it is against.
  std::vector<const Trial*> all = places_of(seen.single_edits);
  std::ranges::copy(places_of({&seen.mixed, 1}), std::back_inserter(all));
  const RuleMiner edited(trials.setup, std::move(all));
  std::vector<std::vector<Lead>> leads;
  leads.reserve(proposers.size());
  for (const Proposer& proposer : proposers) leads.push_back(proposer.edited_leads(edited));
  while (trials.spent() < ceiling) {
    const auto best = std::ranges::max_element(leads, {}, [](const std::vector<Lead>& some) {
      return some.empty() ? -INFINITY : std::ranges::max(some, {}, &Lead::score).score;
    });
    if (best->empty()) break;
    Proposer& proposer = proposers[best - leads.begin()];
    proposer.propose_edited(*best);
    *best = proposer.edited_leads(edited);
  }

  std::vector<Claim> claims;
  for (const Proposer& proposer : proposers) {
    for (const Claim& claim : proposer.claims()) {
      claims.push_back(claim);
      // A look-alike group may have too few held-out images, where its class has enough.
      const Rule whole{claim.rule.classes};
      if (!claim.rule.look_alikes.empty() &&
          std::ranges::count(proposer.claims(), whole, &Claim::rule) == 0)
        claims.push_back({.comparison = claim.comparison, .rule = whole, .promise = claim.promise});
    }
  }
  return claims;
}

/// Too few images confirm nothing, so a small budget goes to the likeliest claims alone. Those of
/// a class come first, and leave what they cannot use to the wider ones.
void keep_confirmable(std::vector<Claim>& claims, const Trials& trials) {
  const auto most = static_cast<std::size_t>(
      std::max(kFewestClaims, (trials.budget() - trials.spent()) / kQueriesPerClaim));
  if (claims.size() <= most) return;
  std::ranges::stable_sort(claims, std::greater{}, &Claim::promise);
  claims.resize(most);
  std::ranges::stable_partition(claims,
                                [](const Claim& claim) { return !claim.rule.classes.empty(); });
}

/// What shows in the data as it is comes first, and then large drops under few conditions.
std::pair<bool, double> importance(const ConfirmedClaim& claim) {
  // A name tells more than a learned edit does.
  const int conditions = claim.rule.learned ? 2 : claim.rule.condition_count();
  return {!claim.rule.has_edits(),
          claim.interval.low * (claim.rule.classes.empty() ? 2 : 1) / (1 + conditions)};
}

/// True when `claim` adds little to what `other` says.
bool repeats(const ConfirmedClaim& claim, const ConfirmedClaim& other) {
  if (&claim == &other || claim.comparison.weaker != other.comparison.weaker ||
      claim.comparison.other != other.comparison.other)
    return false;
  const Rule& narrow = claim.rule;
  const Rule& wide = other.rule;
  if (narrow == Rule{wide.classes} && !wide.look_alikes.empty())
    return other.counts.drop() > 1.5 * claim.counts.drop();
  const bool is_within =
      (wide.classes.empty() ||
       (!narrow.classes.empty() && std::ranges::includes(wide.classes, narrow.classes))) &&
      std::ranges::includes(narrow.edits, wide.edits, {}, &EditCondition::range,
                            &EditCondition::range) &&
      (!wide.column || wide.column == narrow.column) && wide.look_alikes.empty();
  const bool has_more_conditions = narrow.condition_count() > wide.condition_count();
  if (!is_within || (!has_more_conditions && narrow.classes == wide.classes)) return false;
  return claim.counts.drop() <= (has_more_conditions ? 1.5 : 3) * other.counts.drop();
}

std::optional<int> usual_answer(std::span<const Trial> trials, Comparison comparison, int lost) {
  std::map<int, int> counts;
  for (const Trial& trial : trials) {
    const int answer = trial.answers[comparison.weaker];
    if (comparison.loss(trial) > 0 && 2 * ++counts[answer] > lost) return answer;
  }
  return {};
}

/// One fault shows under similar edits too, as one of blur does at low resolution: with the same
/// wrong answer in the same classes, but less often or only with more conditions.
bool is_lesser_sign(const ConfirmedClaim& claim, const ConfirmedClaim& of) {
  const int more = claim.rule.condition_count() - of.rule.condition_count();
  return claim.comparison.weaker == of.comparison.weaker &&
         claim.comparison.other == of.comparison.other && claim.answer &&
         claim.answer == of.answer && claim.rule.classes == of.rule.classes &&
         !claim.rule.edits.empty() && more >= 0 &&
         claim.counts.drop() < (more > 0 ? 1.15 : 0.8) * of.counts.drop();
}

std::vector<ConfirmedClaim> merged(std::vector<ConfirmedClaim> claims) {
  sort_by_importance(claims);
  std::vector<ConfirmedClaim> kept;
  for (const ConfirmedClaim& claim : claims) {
    if (std::ranges::any_of(claims, [&](const auto& other) { return repeats(claim, other); }))
      continue;
    const auto main =
        std::ranges::find_if(kept, [&](const auto& other) { return is_lesser_sign(claim, other); });
    if (main == kept.end()) {
      kept.push_back(claim);
    } else {
      main->related.push_back(claim.rule);
    }
  }
  return kept;
}

}  // namespace

std::vector<Comparison> comparisons_of(std::size_t models) {
  if (models == 1) return {{0, 1}};
  std::vector<Comparison> comparisons;
  for (int model = 1; std::cmp_less(model, models); ++model)
    comparisons.insert(comparisons.end(), {{model, 0}, {0, model}});
  return comparisons;
}

void sort_by_importance(std::vector<ConfirmedClaim>& claims) {
  std::ranges::stable_sort(claims, std::greater{}, importance);
}

std::vector<ConfirmedClaim> measure_held_out(Trials& trials, std::span<const Claim> claims,
                                             double significance, Random& random) {
  std::vector<ConfirmedClaim> measured;
  for (std::int64_t waiting = std::ssize(claims); const Claim& claim : claims) {
    const std::int64_t share =
        (trials.budget() - trials.spent()) / waiting-- / (trials.has_lone_model() ? 2 : 1);
    std::vector<Trial> held_out =
        trials.draw_held_out(claim.rule, std::clamp<std::int64_t>(share, 0, kMostHeldOut), random);
    if (held_out.empty()) continue;
    trials.run(held_out);
    const TrialCounts counts(held_out, claim.comparison);
    // Bonferroni's correction.
    const oracle::Interval interval =
        oracle::paired_interval(counts.lost, counts.gained, counts.total,
                                significance / static_cast<double>(claims.size()));
    measured.push_back({claim, held_out, counts, interval,
                        usual_answer(held_out, claim.comparison, counts.lost),
                        least_drop(trials.setup, claim.rule, counts.other_accuracy())});
  }
  return measured;
}

Weaknesses find_weaknesses(const WeaknessSetup& setup, Monitor& monitor) {
  Random random = Random(setup.seed).fork("weaknesses");
  Trials trials(setup, monitor);
  Exploration seen = explore(trials, random.fork("exploration"));
  trials.refit_budget();
  std::vector<Claim> claims = propose(trials, seen, random.fork("proposals"));
  trials.refit_budget();
  keep_confirmable(claims, trials);

  std::vector<ConfirmedClaim> confirmed =
      measure_held_out(trials, claims, setup.significance, random);
  trials.journal().save();
  std::erase_if(confirmed,
                [](const ConfirmedClaim& claim) { return claim.interval.low <= claim.least_drop; });
  monitor.progress("weaknesses", 1, with_commas(trials.spent()) + " queries");

  Weaknesses found{.confirmed = merged(std::move(confirmed)),
                   .claims = static_cast<int>(claims.size()),
                   .queries = trials.spent(),
                   .searched_images = trials.searched_count(),
                   .held_out_pictures = trials.held_out_pictures(),
                   .budget = trials.budget(),
                   .seconds = trials.journal().seconds(),
                   .single_edits = std::move(seen.single_edits)};
  for (std::size_t row = 0; row < setup.images.count(); ++row)
    found.pictures.push_back(trials.picture_of(row));
  return found;
}

}  // namespace faultline::search
