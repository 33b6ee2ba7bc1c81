#include "search/weaknesses/weaknesses.hpp"

#include <cmath>
#include <deque>
#include <map>
#include <numeric>
#include <utility>

#include "search/weaknesses/merging.hpp"
#include "search/weaknesses/proposer.hpp"
#include "search/weaknesses/settings.hpp"

namespace faultline::search {
namespace {

void add_places(const std::vector<Trial>& trials, std::vector<const Trial*>& places) {
  for (const Trial& trial : trials) places.push_back(&trial);
}

std::int64_t share_of_budget(const Trials& trials, double share) {
  return std::llround(share * static_cast<double>(trials.budget()));
}

/// The comparisons whose open questions are told: those of the later models.
std::vector<Comparison> judged_comparisons(const Trials& trials) {
  return trials.has_lone_model() ? std::vector<Comparison>()
                                 : comparisons_of(trials.setup.runner.model_count(), true);
}

std::vector<Claim> propose(Trials& trials, const Exploration& seen, const Random& random) {
  const std::vector<Comparison> comparisons =
      comparisons_of(trials.setup.runner.model_count(), trials.setup.tests_only_last);
  const auto unit = static_cast<std::size_t>(std::clamp<std::int64_t>(
      trials.budget() / kNamed.units_in_budget / std::max(2L, std::ssize(comparisons)), 4, 100));
  std::int64_t settling = 0;
  for (const Comparison comparison : judged_comparisons(trials))
    settling += kNamed.settling_rounds * open_step_trials(trials, seen.steps, comparison);
  // `diff` passes nothing, so there the steps get only what the proposals leave.
  const std::int64_t ceiling =
      share_of_budget(trials, 1 - kNamed.confirming_share) -
      std::min(settling,
               share_of_budget(trials, trials.setup.tests_only_last ? kNamed.settling_share : 0));
  std::vector<const Trial*> places;
  add_places(seen.unedited, places);
  const RuleMiner unedited(trials.setup, std::exchange(places, {}));
  std::deque<Proposer> proposers;
  for (const Comparison comparison : comparisons)
    proposers.emplace_back(trials, seen, comparison, unit, ceiling, random)
        .propose_unedited(unedited);

  // The best lead goes first, whichever model it is against.
  for (const Step& step : seen.steps) {
    if (step.strengths.is_stronger_half()) add_places(step.trials, places);
  }
  add_places(seen.mixed, places);
  const RuleMiner edited(trials.setup, std::move(places));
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
        claims.push_back({.comparison = claim.comparison, .rule = whole, .z_score = claim.z_score});
    }
  }
  return claims;
}

/// A step as a question, on the searched images.
MeasuredClaim measured_step(const Trials& trials, const HeldOut& held_out, const Step& step,
                            Comparison comparison) {
  MeasuredClaim claim{{comparison, step.rule()}, {}, TrialCounts(step.trials, comparison)};
  held_out.decide(trials.setup, counts_of(trials, step, comparison),
                  allowance_of(trials, step, comparison), oracle::kSignificance, claim);
  claim.drop = claim.decision.interval.value;
  claim.z_score = (claim.drop - claim.decision.allowed) * claim.counts.total /
                  std::sqrt(1.0 + claim.counts.lost + claim.counts.gained);
  return claim;
}

/// Where nothing likelier was proposed, the steps that seem to lose too much are claims as well.
void claim_steps(const Trials& trials, const HeldOut& held_out, std::span<const Step> steps,
                 Comparison comparison, std::vector<Claim>& claims) {
  if (std::ranges::any_of(claims, [&](const Claim& claim) {
        return claim.comparison == comparison && claim.is_likely();
      }))
    return;
  std::vector<Claim> open;
  for (const Step& step : steps) {
    const Claim claim = measured_step(trials, held_out, step, comparison);
    if (claim.z_score > 0 && std::ranges::none_of(claims, [&](const Claim& other) {
          return claim.asks_the_same(other);
        }))
      open.push_back(claim);
  }
  std::ranges::stable_sort(open, std::greater{}, &Claim::z_score);
  std::copy_n(open.begin(), std::min(open.size(), kNamed.most_step_claims),
              std::back_inserter(claims));
}

/// Whether a widened claim only repeats the loss of the classes that it began with.
bool adds_no_class(const Trials& trials, const MeasuredClaim& claim) {
  if (claim.widened_from.empty()) return false;
  std::vector<Trial> others = claim.held_out;
  std::erase_if(others, [&](const Trial& trial) {
    return std::ranges::binary_search(claim.widened_from, trials.label_of(trial));
  });
  const TrialCounts counts(others, claim.comparison);
  return counts.paired().interval().low <= 0 ||
         counts.lost - counts.gained <
             kNamed.least_share_of_others * (claim.counts.lost - claim.counts.gained);
}

/// Too few images confirm nothing, so a small budget goes to the likeliest claims alone. Those of
/// a class come first, and leave what they cannot use to the wider ones. Returns the others.
std::vector<Claim> keep_confirmable(std::vector<Claim>& claims, const Trials& trials) {
  const std::int64_t most =
      std::max(kNamed.fewest_claims, (trials.budget() - trials.spent()) / kNamed.queries_per_claim);
  std::vector<Claim> others;
  if (std::ssize(claims) > most) {
    std::ranges::stable_sort(claims, std::greater{}, &Claim::z_score);
    others.assign(claims.begin() + most, claims.end());
    claims.resize(most);
  }
  std::ranges::stable_partition(claims,
                                [](const Claim& claim) { return !claim.rule.classes.empty(); });
  return others;
}

/// Whether a confirmed weakness leaves nothing to ask of this open question.
bool is_answered_by(const MeasuredClaim& open, const MeasuredClaim& confirmed) {
  return open.comparison == confirmed.comparison && open.widened_from.empty() &&
         (!confirmed.rule.has_edits() ||
          std::ranges::any_of(open.rule.edits, [&](const EditCondition& condition) {
            return confirmed.rule.has_edit(condition.range);
          }));
}

/// Adds the steps that no claim has decided. Only held-out images confirm, so a step that loses
/// too much on the searched ones is undecided.
void add_steps(const Trials& trials, const HeldOut& held_out, std::span<const Step> steps,
               std::span<const MeasuredClaim> measured, Weaknesses& found) {
  for (const Comparison comparison : judged_comparisons(trials)) {
    found.drop_ruled_out.reset();
    for (const Step& step : steps) {
      MeasuredClaim own = measured_step(trials, held_out, step, comparison);
      const auto claim = std::ranges::find_if(measured, [&](const MeasuredClaim& other) {
        return own.asks_the_same(other) && other.counts.total > 0;
      });
      found.drop_ruled_out = std::max(found.drop_ruled_out.value_or(0),
                                      (claim == measured.end() ? own : *claim).decision.most);
      if (claim != measured.end() || own.decision.may_pass()) continue;
      if (own.decision.is_confirmed()) own.needs.times_the_budget = 2;
      own.decision.status = oracle::Status::undecided;
      own.decision.matters = true;
      found.undecided.push_back(std::move(own));
    }
  }
}

}  // namespace

void Outcomes::add(MeasuredClaim claim) {
  if (claim.decision.is_confirmed()) {
    confirmed.push_back(std::move(claim));
  } else if (claim.decision.matters) {
    undecided.push_back(std::move(claim));
  } else if (claim.decision.interval.low > 0) {
    tolerated.push_back(std::move(claim));
  }
}

std::vector<Comparison> comparisons_of(std::size_t models, bool only_last) {
  if (models == 1) return {{0, 1}};
  std::vector<Comparison> comparisons;
  for (int model = 1; std::cmp_less(model, models); ++model) {
    comparisons.push_back({model, 0});
    if (!only_last) comparisons.push_back({0, model});
  }
  return comparisons;
}

Weaknesses find_weaknesses(const WeaknessSetup& setup, HeldOut& held_out, Monitor& monitor) {
  Random random = Random(setup.seed).fork("weaknesses");
  Trials trials(setup, held_out.search_set(), monitor);
  Exploration seen = explore(trials, random.fork("exploration"));
  trials.refit_budget();
  std::vector<Claim> claims = propose(trials, seen, random.fork("proposals"));
  for (const Comparison comparison : judged_comparisons(trials)) {
    // A likely claim needs the queries more than the steps do, which only a pass needs.
    const double confirming = std::ranges::any_of(claims, &Claim::is_likely)
                                  ? kNamed.confirming_share + kNamed.settling_share
                                  : kNamed.confirming_share / (claims.empty() ? 3 : 1);
    settle_steps(trials, seen.steps, comparison, share_of_budget(trials, 1 - confirming),
                 random.fork("settling", comparison.weaker));
    claim_steps(trials, held_out, seen.steps, comparison, claims);
  }
  trials.refit_budget();
  const std::vector<Claim> unmeasured = keep_confirmable(claims, trials);
  const std::vector<MeasuredClaim> measured = held_out.confirm(trials, claims, random);
  trials.finish();

  Weaknesses found{.claims = static_cast<int>(measured.size()),
                   .queries = trials.spent(),
                   .searched_images = trials.searched_count(),
                   .held_out_pictures = held_out.picture_count(),
                   .budget = trials.budget(),
                   .seconds = trials.seconds()};
  for (const MeasuredClaim& claim : measured) {
    // A look-alike group without held-out images has its whole class to stand for it.
    if (claim.counts.total == 0 && !claim.rule.look_alikes.empty()) continue;
    if (!adds_no_class(trials, claim)) found.add(claim);
  }
  for (const Claim& claim : unmeasured) {
    MeasuredClaim open{claim};
    held_out.decide(trials.setup, {}, allowance_of(setup, claim.rule, 1), oracle::kSignificance,
                    open);
    if (claim.z_score > 0) found.add(std::move(open));
  }
  add_steps(trials, held_out, seen.steps, measured, found);
  found.confirmed = merged(std::move(found.confirmed));
  std::erase_if(found.undecided, [&](const MeasuredClaim& open) {
    return std::ranges::any_of(found.confirmed,
                               [&](const auto& other) { return is_answered_by(open, other); });
  });
  std::ranges::stable_sort(found.undecided, std::greater{}, [](const MeasuredClaim& claim) {
    return claim.decision.interval.low - claim.decision.allowed;
  });
  sort_by_importance(found.tolerated);
  found.steps = std::move(seen.steps);
  found.pictures = held_out.search_set().pictures;
  return found;
}

}  // namespace faultline::search
