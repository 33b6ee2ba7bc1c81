#include "search/weaknesses/proposer.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "search/weaknesses/look_alikes.hpp"
#include "search/weaknesses/refinement.hpp"

namespace faultline::search {
namespace {

/// A fault shows soonest where its edits are strongest.
Rule at_its_strongest(Rule rule) {
  for (EditCondition& condition : rule.edits) {
    if (condition.is_stronger_half()) condition.low = 1 - 1.0F / kNamed.curve_steps;
  }
  return rule;
}

/// A sharp fault of two edits shows under the first alone, and the miner may have too few trials of
/// both.
std::vector<Lead> with_another_edit(const Claim& claim, const WeaknessSetup& setup) {
  std::vector<Lead> leads;
  if (claim.drop < kNamed.sharp_drop || !claim.rule.look_alikes.empty() ||
      claim.rule.condition_count() >= std::min(2, setup.most_conditions))
    return leads;
  for (int range = 0; range < std::ssize(setup.ranges); ++range) {
    Rule rule{claim.rule.classes, {{range}}, claim.rule.column};
    for (const EditCondition& own : claim.rule.edits) rule.edits.push_back({own.range});
    std::ranges::sort(rule.edits);
    const bool is_one_edit_twice =
        rule.edits.size() == 2 &&
        setup.ranges[rule.edits[0].range].name() == setup.ranges[rule.edits[1].range].name();
    if (!is_one_edit_twice) leads.push_back({rule, claim.drop / 2});
  }
  return leads;
}

/// Where the claims under the same conditions have come to cover most classes, one of all says it
/// better.
std::optional<Claim> of_all_classes(const Claim& latest, std::span<const Claim> claims,
                                    std::size_t class_count) {
  std::set<int> classes;
  Claim wide{.comparison = latest.comparison, .rule = latest.rule, .z_score = Claim::kLikely};
  for (const Claim& claim : claims) {
    const bool is_alike = claim.comparison == latest.comparison && claim.rule.look_alikes.empty() &&
                          claim.rule.has_conditions_of(latest.rule);
    if (!is_alike) continue;
    if (claim.rule.classes.empty()) return {};
    classes.insert(claim.rule.classes.begin(), claim.rule.classes.end());
  }
  wide.rule.classes.clear();
  return 2 * classes.size() > class_count && latest.rule.look_alikes.empty() ? std::optional(wide)
                                                                             : std::nullopt;
}

}  // namespace

Proposer::Proposer(Trials& trials, const Exploration& seen, std::vector<Claim>& claims,
                   Comparison comparison, Random random)
    : trials_(trials),
      seen_(seen),
      claims_(claims),
      measurements_(trials, seen, claims, comparison, random) {}

std::vector<Lead> Proposer::mined_leads() {
  const Comparison comparison = measurements_.comparison;
  const auto loss = [&](const Trial& trial) {
    // With many trials it is better to go by just what will be confirmed.
    return (has_small_plan() ? seen_.soft_loss(trial, comparison) : comparison.loss(trial)) -
           measurements_.explained(trial);
  };
  std::vector<Lead> leads;
  const auto add = [&](std::vector<Lead> more, std::size_t most) {
    std::erase_if(more, [&](const Lead& lead) {
      return settled_.contains(lead.rule) || std::ranges::count(leads, lead.rule, &Lead::rule) > 0;
    });
    std::copy_n(more.begin(), std::min(most, more.size()), std::back_inserter(leads));
  };
  const std::size_t count =
      std::clamp(seen_.size() / kNamed.trials_per_lead, kNamed.fewest_leads, kNamed.most_leads);
  add(seen_.unedited.leads(comparison, loss, settled_.size() + count), count / 2);
  add(seen_.edited.leads(comparison, loss, settled_.size() + count), SIZE_MAX);
  add(step_leads(trials_, seen_.steps, comparison,
                 [&](const Trial& trial) {
                   return comparison.loss(trial) - measurements_.explained(trial);
                 }),
      kNamed.most_step_leads);

  for (const Claim& claim : claims_) {
    if (claim.comparison == comparison) add(with_another_edit(claim, trials_.setup), SIZE_MAX);
  }

  const std::size_t unedited = seen_.unedited.trials().size();
  if (unedited > clustered_at_ && (unedited >= 4 * clustered_at_ || seen_.has_all_unedited())) {
    look_alikes_ = look_alike_rules(trials_.setup, seen_.unedited.trials(), comparison);
    clustered_at_ = unedited;
  }
  for (const Rule& group : look_alikes_)
    add({{group, allowance_of(trials_.setup, group, 1).drop}}, 1);
  return leads;
}

void Proposer::mine() {
  mined_at_ = seen_.size();
  claims_at_mining_ = claims_.size();
  measurements_.refresh();
  // A lead that is doing well stays, whatever the miner now says.
  std::erase_if(leads_, [&](const OpenLead& open) {
    return settled_.contains(open.lead.rule) || measurements_.evidence(open.tried).surplus() <= 0;
  });
  for (const Lead& lead : mined_leads()) {
    if (std::ranges::any_of(leads_,
                            [&](const OpenLead& open) { return open.lead.rule == lead.rule; }))
      continue;
    const std::size_t rows = trials_.searched().taken_by(lead.rule, trials_.setup.images()).size();
    leads_.push_back(
        {lead,
         has_small_plan() || trials_.setup.runner.has_stand_in() ? at_its_strongest(lead.rule)
                                                                 : lead.rule,
         std::min<std::size_t>(
             kNamed.most_lead_trials,
             rows * (lead.rule.edits.empty() ? 1 : kNamed.most_lead_trials_per_picture))});
  }
  for (OpenLead& open : leads_) judge(open);
  std::ranges::stable_sort(leads_, std::greater{}, &OpenLead::gain);
}

void Proposer::judge(OpenLead& open) {
  const Rule& rule = open.lead.rule;
  const RuleEvidence evidence = measurements_.evidence(open.tried);
  open.trials = evidence.estimate.count();
  const bool is_spent = open.trials >= open.most_trials;
  open.is_ready = is_spent ? evidence.z_score() >= kNamed.doubtful_z_score
                           : evidence.z_score() >= Claim::kLikely &&
                                 std::cmp_greater_equal(open.trials, kNamed.fewest_claim_trials);
  // What the miner expected is too hopeful, since it chose the lead for that. So it soon fades.
  const auto own = static_cast<double>(open.trials);
  const double count = own + kNamed.trials_of_lead;
  const double drop = std::lerp(open.lead.drop, evidence.estimate.drop(), own / count);
  const double error = evidence.estimate.error() * std::sqrt(std::max(1.0, own) / count);
  const double chance = oracle::normal_share_below(
      (drop - evidence.least - kNamed.confirmable_surplus) / std::max(1e-6, error));
  // Its trials must double, unless it is nearly ready.
  const double z_score = std::max(1e-3, evidence.z_score());
  const double cost =
      std::clamp(own * (std::pow(Claim::kLikely / z_score, 2) - 1), kNamed.trials_of_lead, count);
  const double size = std::clamp(drop / (2 * evidence.least + 1e-3), 1.0, kNamed.most_gain_of_size);
  open.gain = is_spent && !open.is_ready
                  ? 0
                  : size * worth_of(rule, measurements_.comparison, trials_.setup) * chance / cost;
}

double Proposer::gain() {
  const bool is_early =
      seen_.size() < kNamed.trials_per_range_before_leads * trials_.setup.ranges.size() &&
      3 * seen_.size() < static_cast<std::size_t>(trials_.setup.queries);
  if (is_early || claims_made_ >= kNamed.most_claims) return 0;
  const bool is_at_rest = std::exchange(spent_at_gain_, trials_.spent()) == trials_.spent();
  if (claims_.size() > claims_at_mining_ ||
      static_cast<double>(seen_.size()) >
          (is_at_rest ? 1 : kNamed.growth_between_minings) * static_cast<double>(mined_at_))
    mine();
  // A lead must promise at least what the planned exploration did, or the search would never end.
  const double least =
      kNamed.exploring_gain / static_cast<double>(std::max<std::int64_t>(
                                  trials_.setup.queries, static_cast<std::int64_t>(seen_.size())));
  return leads_.empty() || leads_[0].gain < least ? 0 : leads_[0].gain;
}

void Proposer::make_claims() {
  const OpenLead open = leads_[0];
  leads_.erase(leads_.begin());
  // Beside a stand-in no range is fitted, so the claim is of the strengths that were tried.
  const Rule& rule = trials_.setup.runner.has_stand_in() ? open.tried : open.lead.rule;
  for (const Claim& claim :
       refined(rule, measurements_.evidence(open.tried), measurements_, settled_)) {
    const auto repeats = [&](const Claim& other) { return claim.asks_the_same(other); };
    if (claim.z_score <= 0 || std::ranges::any_of(claims_, repeats)) continue;
    claims_.push_back(claim);
    ++claims_made_;
    const std::optional<Claim> wide = of_all_classes(claim, claims_, trials_.searched().size());
    if (wide) claims_.push_back(*wide);
  }
  settled_.insert(open.lead.rule);
}

void Proposer::step() {
  if (leads_[0].is_ready) {
    return make_claims();
  }
  std::vector<std::pair<Rule, std::size_t>> wanted;
  std::size_t left = trials_.batch();
  for (const OpenLead& open : leads_) {
    if (left == 0 || open.gain < leads_[0].gain / 4) break;
    const std::size_t more =
        open.is_ready ? 0
                      : std::min({left, open.most_trials - open.trials,
                                  std::max(kNamed.fewest_added_trials, open.trials / 2)});
    wanted.emplace_back(open.tried, open.trials + more);
    left -= more;
  }
  measurements_.measure(wanted);
  for (std::size_t place = 0; place < wanted.size(); ++place) judge(leads_[place]);
  std::ranges::stable_sort(leads_, std::greater{}, &OpenLead::gain);
}

}  // namespace faultline::search
