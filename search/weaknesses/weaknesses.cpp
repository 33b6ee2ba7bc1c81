#include "search/weaknesses/weaknesses.hpp"

#include <cmath>
#include <deque>
#include <map>
#include <numeric>
#include <utility>

#include "core/text.hpp"
#include "search/weaknesses/merging.hpp"

namespace faultline::search {
namespace {

constexpr double kConfirmingShare = 0.15;
/// The most that is kept from the proposals, to settle the steps of the sweep.
constexpr double kSettlingShare = 0.1;
/// A step that stays open often needs its trials doubled twice.
constexpr std::int64_t kSettlingRounds = 3;
constexpr std::size_t kMostStepClaims = 3;
/// Of an edit's range.
constexpr float kStrongestPart = 0.25F;
/// A claim that was widened to all classes needs this share of its loss in the added ones.
constexpr double kLeastShareOfOthers = 1.0 / 3;
/// A likely claim gets so many times the held-out queries of another.
constexpr int kLikelyWeight = 3;
constexpr std::int64_t kMostHeldOut = 2000;
constexpr std::int64_t kQueriesPerClaim = 150;
constexpr std::int64_t kFewestClaims = 3;
/// The budget for one comparison holds about so many of the smallest measurements.
constexpr std::int64_t kUnitsInBudget = 2000;

void add_places(const std::vector<Trial>& trials, std::vector<const Trial*>& places) {
  for (const Trial& trial : trials) places.push_back(&trial);
}

std::int64_t share_of_budget(const Trials& trials, double share) {
  return std::llround(share * static_cast<double>(trials.budget()));
}

/// The comparisons whose open questions are told: those of the later models.
std::vector<Comparison> judged_comparisons(const Trials& trials) {
  return trials.has_lone_model() ? std::vector<Comparison>()
                                 : comparisons_of(trials.setup.models.size(), true);
}

std::vector<Claim> propose(Trials& trials, const Exploration& seen, const Random& random) {
  const std::vector<Comparison> comparisons =
      comparisons_of(trials.setup.models.size(), trials.setup.tests_only_last);
  const auto unit = static_cast<std::size_t>(std::clamp<std::int64_t>(
      trials.budget() / kUnitsInBudget / std::max(2L, std::ssize(comparisons)), 4, 100));
  std::int64_t settling = 0;
  for (const Comparison comparison : judged_comparisons(trials))
    settling += kSettlingRounds * open_step_trials(trials, seen.steps, comparison);
  // `diff` passes nothing, so there the steps get only what the proposals leave.
  const std::int64_t ceiling =
      share_of_budget(trials, 1 - kConfirmingShare) -
      std::min(settling,
               share_of_budget(trials, trials.setup.tests_only_last ? kSettlingShare : 0));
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

/// `counts` are of some of the rule's pictures on one side of the split.
void decide_claim(const Trials& trials, const oracle::PairedCounts& counts,
                  const oracle::Allowance& allowance, double risk, MeasuredClaim& claim) {
  claim.decision = oracle::decide(counts, allowance, risk);
  const std::optional<double> wanted =
      claim.decision.matters ? oracle::pictures_to_decide(counts, allowance, risk) : std::nullopt;
  if (!wanted) return;
  const auto searched = static_cast<double>(trials.pictures_of(claim.rule, false));
  const auto held_out = static_cast<double>(trials.pictures_of(claim.rule, true));
  if (*wanted <= std::min<double>(held_out, kMostHeldOut)) {
    claim.needs.times_the_budget = std::clamp(*wanted / std::max(1.0, counts.total), 1.5, 20.0);
  } else if (*wanted <= kMostHeldOut) {
    claim.needs.more_pictures =
        std::llround(std::ceil((*wanted - held_out) * (1 + searched / std::max(1.0, held_out))));
  }
}

/// A step as a question, on the searched images.
MeasuredClaim measured_step(const Trials& trials, const Step& step, Comparison comparison) {
  MeasuredClaim claim{{comparison, step.rule()}, {}, TrialCounts(step.trials, comparison)};
  decide_claim(trials, counts_of(trials, step, comparison), allowance_of(trials, step, comparison),
               oracle::kSignificance, claim);
  claim.drop = claim.decision.interval.value;
  claim.z_score = (claim.drop - claim.decision.allowed) * claim.counts.total /
                  std::sqrt(1.0 + claim.counts.lost + claim.counts.gained);
  return claim;
}

bool is_same_question(const Claim& first, const Claim& second) {
  return first.comparison == second.comparison && first.rule == second.rule;
}

/// Where nothing likelier was proposed, the steps that seem to lose too much are claims as well.
void claim_steps(const Trials& trials, std::span<const Step> steps, Comparison comparison,
                 std::vector<Claim>& claims) {
  if (std::ranges::any_of(claims, [&](const Claim& claim) {
        return claim.comparison == comparison && claim.is_likely();
      }))
    return;
  std::vector<Claim> open;
  for (const Step& step : steps) {
    const Claim claim = measured_step(trials, step, comparison);
    if (claim.z_score > 0 && std::ranges::none_of(claims, [&](const Claim& other) {
          return is_same_question(claim, other);
        }))
      open.push_back(claim);
  }
  std::ranges::stable_sort(open, std::greater{}, &Claim::z_score);
  std::copy_n(open.begin(), std::min(open.size(), kMostStepClaims), std::back_inserter(claims));
}

/// A fault shows first in the class that it harms most. So a confirmed claim of some classes is
/// also made of all: with the edit that it needs most, at its strongest.
std::optional<Claim> widened(const MeasuredClaim& claim) {
  const Rule& rule = claim.rule;
  if (!claim.decision.is_confirmed() || rule.classes.empty() || rule.edits.empty()) return {};
  const auto without_edit = [](const std::vector<CurvePoint>& curve) {
    return curve.empty() ? 1 : curve[0].counts.drop();
  };
  const auto [range, low, high] = rule.edits.at(
      std::ranges::min_element(claim.curves, {}, without_edit) - claim.curves.begin());
  return Claim{.comparison = claim.comparison,
               .rule = {.edits = {{range, std::max(low, high - kStrongestPart), high}}},
               .z_score = Claim::kLikely,
               .widened_from = rule.classes};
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
             kLeastShareOfOthers * (claim.counts.lost - claim.counts.gained);
}

/// Too few images confirm nothing, so a small budget goes to the likeliest claims alone. Those of
/// a class come first, and leave what they cannot use to the wider ones. Returns the others.
std::vector<Claim> keep_confirmable(std::vector<Claim>& claims, const Trials& trials) {
  const std::int64_t most =
      std::max(kFewestClaims, (trials.budget() - trials.spent()) / kQueriesPerClaim);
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

std::optional<int> usual_answer(std::span<const Trial> trials, Comparison comparison, int lost) {
  std::map<int, int> counts;
  for (const Trial& trial : trials) {
    const int answer = trial.answers[comparison.weaker];
    if (comparison.loss(trial) > 0 && 2 * ++counts[answer] > lost) return answer;
  }
  return {};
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
void add_steps(const Trials& trials, std::span<const Step> steps,
               std::span<const MeasuredClaim> measured, Weaknesses& found) {
  for (const Comparison comparison : judged_comparisons(trials)) {
    found.drop_ruled_out.reset();
    for (const Step& step : steps) {
      MeasuredClaim own = measured_step(trials, step, comparison);
      const auto claim = std::ranges::find_if(measured, [&](const MeasuredClaim& other) {
        return is_same_question(own, other) && other.counts.total > 0;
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

std::vector<MeasuredClaim> measure_held_out(
    Trials& trials, std::span<const Claim> claims, double significance, Random& random,
    const std::function<double(const Claim&, std::span<const MeasuredClaim>)>& extra_allowance) {
  // Bonferroni's correction.
  const double risk = significance / static_cast<double>(claims.size());
  const auto decide_with = [&](double extra, MeasuredClaim& claim) {
    const double allowed = allowance_of(trials.setup, claim.rule,
                                        claim.held_out.empty() ? 1 : claim.counts.other_accuracy())
                               .drop;
    decide_claim(trials, claim.counts.paired(), oracle::Allowances::of_group(allowed + extra), risk,
                 claim);
  };
  std::vector<MeasuredClaim> measured;
  const auto weight = [](const Claim& claim) { return claim.is_likely() ? kLikelyWeight : 1; };
  for (std::deque<Claim> waiting(claims.begin(), claims.end()); !waiting.empty();
       waiting.pop_front()) {
    const Claim& claim = waiting.front();
    const std::int64_t share =
        (trials.budget() - trials.spent()) * weight(claim) /
        std::transform_reduce(waiting.begin(), waiting.end(), 0, std::plus{}, weight) /
        (trials.has_lone_model() ? 2 : 1);
    std::vector<Trial> held_out =
        trials.draw_held_out(claim.rule, std::clamp<std::int64_t>(share, 0, kMostHeldOut), random);
    trials.run(held_out);
    const TrialCounts counts(held_out, claim.comparison);
    measured.push_back(
        {claim, held_out, counts, {}, usual_answer(held_out, claim.comparison, counts.lost)});
    decide_with(0, measured.back());
    // A confirmed claim hands its share of the risk on to the wider one.
    if (const auto wide = trials.has_lone_model() ? std::nullopt : widened(measured.back())) {
      const auto same = std::ranges::find_if(
          waiting, [&](const Claim& other) { return is_same_question(other, *wide); });
      if (same == waiting.end()) {
        waiting.push_back(*wide);
      } else {
        same->z_score = std::max(same->z_score, wide->z_score);
      }
    }
  }
  if (extra_allowance) {
    for (MeasuredClaim& claim : measured) decide_with(extra_allowance(claim, measured), claim);
  }
  return measured;
}

Weaknesses find_weaknesses(const WeaknessSetup& setup, Monitor& monitor) {
  Random random = Random(setup.seed).fork("weaknesses");
  Trials trials(setup, monitor);
  Exploration seen = explore(trials, random.fork("exploration"));
  trials.refit_budget();
  std::vector<Claim> claims = propose(trials, seen, random.fork("proposals"));
  for (const Comparison comparison : judged_comparisons(trials)) {
    // A likely claim needs the queries more than the steps do, which only a pass needs.
    const double confirming = std::ranges::any_of(claims, &Claim::is_likely)
                                  ? kConfirmingShare + kSettlingShare
                                  : kConfirmingShare / (claims.empty() ? 3 : 1);
    settle_steps(trials, seen.steps, comparison, share_of_budget(trials, 1 - confirming),
                 random.fork("settling", comparison.weaker));
    claim_steps(trials, seen.steps, comparison, claims);
  }
  trials.refit_budget();
  const std::vector<Claim> unmeasured = keep_confirmable(claims, trials);
  const std::vector<MeasuredClaim> measured =
      measure_held_out(trials, claims, setup.significance, random);
  trials.journal().save();
  monitor.progress("weaknesses", 1, with_commas(trials.spent()) + " queries");

  Weaknesses found{.claims = static_cast<int>(measured.size()),
                   .queries = trials.spent(),
                   .searched_images = trials.searched_count(),
                   .held_out_pictures = trials.held_out_pictures(),
                   .budget = trials.budget(),
                   .seconds = trials.journal().seconds()};
  for (const MeasuredClaim& claim : measured) {
    // A look-alike group without held-out images has its whole class to stand for it.
    if (claim.counts.total == 0 && !claim.rule.look_alikes.empty()) continue;
    if (!adds_no_class(trials, claim)) found.add(claim);
  }
  for (const Claim& claim : unmeasured) {
    MeasuredClaim open{claim};
    decide_claim(trials, {}, allowance_of(setup, claim.rule, 1), oracle::kSignificance, open);
    if (claim.z_score > 0) found.add(std::move(open));
  }
  add_steps(trials, seen.steps, measured, found);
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
  for (std::size_t row = 0; row < setup.images.count(); ++row)
    found.pictures.push_back(trials.picture_of(row));
  return found;
}

}  // namespace faultline::search
