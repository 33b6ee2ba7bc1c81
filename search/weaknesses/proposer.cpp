#include "search/weaknesses/proposer.hpp"

#include <cmath>

#include "search/weaknesses/look_alikes.hpp"
#include "search/weaknesses/race.hpp"
#include "search/weaknesses/settings.hpp"

namespace faultline::search {
namespace {

struct LossSum {
  void add(double loss) { *this = {sum + loss, squares + loss * loss, count + 1}; }
  [[nodiscard]] double mean() const { return sum / std::max(1, count); }
  [[nodiscard]] bool is_clear() const { return sum > kNamed.clear_deviations * std::sqrt(squares); }

  double sum = 0;
  double squares = 0;
  int count = 0;
};

/// A fault shows soonest where its edits are strongest.
Rule at_its_strongest(Rule rule) {
  for (EditCondition& condition : rule.edits) {
    if (condition.is_stronger_half()) condition.low = 1 - 1.0F / kNamed.curve_steps;
  }
  return rule;
}

/// The steps around the worst one in which the edit has most of its effect. The first step, which
/// begins at no edit at all, is never one.
void fit_range(const std::vector<double>& drops, double least, EditCondition& condition) {
  const auto mildest = drops.begin() + 2;
  const auto worst = std::max_element(mildest, drops.end());
  if (*worst < least) return;
  const double enough = std::lerp(drops[0], *worst, kNamed.most_of_effect);
  auto first = worst;
  auto last = worst;
  while (first > mildest && first[-1] >= enough) --first;
  while (last + 1 < drops.end() && last[1] >= kNamed.half * enough) ++last;
  condition.low = static_cast<float>(first - drops.begin() - 1) / kNamed.curve_steps;
  condition.high = static_cast<float>(last - drops.begin()) / kNamed.curve_steps;
}

/// Whether the rule only picks classes out of a claim.
bool narrows_classes_of(const Rule& rule, const Claim& claim) {
  const Rule& wide = claim.rule;
  return std::ranges::equal(rule.edits, wide.edits, {}, &EditCondition::range,
                            &EditCondition::range) &&
         rule.column == wide.column && rule.look_alikes.empty() && wide.look_alikes.empty() &&
         wide.has_classes_of(rule);
}

}  // namespace

Proposer::Proposer(Trials& trials, const Exploration& seen, Comparison comparison, std::size_t unit,
                   std::int64_t ceiling, Random random)
    : trials_(trials),
      seen_(seen),
      comparison_(comparison),
      unit_(unit),
      ceiling_(ceiling),
      random_(random) {}

std::span<const Trial> Proposer::trials_of(const Rule& rule, std::size_t count) {
  std::vector<Trial>& known = measurements_[rule];
  // A lone model's trial may need a query for its baseline too.
  const auto left = static_cast<std::size_t>(std::max<std::int64_t>(0, ceiling_ - trials_.spent()) /
                                             (trials_.has_lone_model() ? 2 : 1));
  const std::size_t wanted = std::min(count, known.size() + left);
  if (known.size() >= wanted) return known;
  // Unedited images must not come twice, so they are drawn afresh.
  const bool is_unedited = rule.edits.empty();
  if (is_unedited && wanted > left) return known;
  if (is_unedited) known.clear();
  std::vector<Trial> more = trials_.draw(rule, wanted - known.size(), random_);
  trials_.run(more);
  known.insert(known.end(), more.begin(), more.end());
  return known;
}

std::span<const Trial> Proposer::measured(const Rule& rule, std::size_t units) {
  return trials_of(rule, (rule.edits.empty() ? kNamed.class_units : units) * unit_);
}

double Proposer::explained(const Trial& trial) const {
  double explained = 0;
  for (const Claim& claim : claims_) {
    if (!claim.is_likely()) continue;
    // A lone model's edited trial is compared with the same image, whatever group that is in.
    if (trials_.has_lone_model() && claim.rule.edits.empty() && !trial.edits.is_empty()) continue;
    if (claim.rule.takes(trials_.setup.images(), trial.row) &&
        claim.rule.holds_for(trial.edits, trials_.setup.ranges))
      explained = std::max(explained, claim.drop);
  }
  return explained;
}

Proposer::Evidence Proposer::evidence(const Rule& rule, std::size_t units, double soft_share) {
  const std::span<const Trial> trials = measured(rule, units);
  LossSum losses;
  for (const Trial& trial : trials)
    losses.add((1 - soft_share) * unexplained_loss(trial) +
               soft_share * unexplained_soft_loss(trial));
  const double other_accuracy = TrialCounts(trials, comparison_).other_accuracy();
  return {losses.mean(), losses.mean() - allowed_drop(rule, other_accuracy)};
}

/// The better half goes on, with twice the trials.
Rule Proposer::race(const std::vector<Lead>& leads) {
  const auto measure = [&](std::vector<Lead>& racers, int round) {
    const std::size_t each = race_unit() << round;
    for (Lead& lead : racers) {
      const Rule tried = has_few_trials() ? at_its_strongest(lead.rule) : lead.rule;
      const std::span<const Trial> trials = lead.rule.edits.empty()
                                                ? measured(lead.rule, kNamed.class_units)
                                                : trials_of(tried, each);
      double loss = kNamed.trials_of_lead * lead.drop;
      double right = kNamed.trials_of_lead * lead.other_accuracy;
      for (const Trial& trial : trials) {
        loss += steering_loss(trial);
        right += trial.is_right[comparison_.other] ? 1 : 0;
      }
      const double count = kNamed.trials_of_lead + static_cast<double>(trials.size());
      lead.score = loss / count - allowed_drop(lead.rule, right / count);
    }
  };
  return race_to_winners(leads, {}, measure)[0].rule;
}

Rule Proposer::without_needless_conditions(Rule rule) {
  const double drop = evidence(rule, kNamed.rule_units).drop;
  for (;;) {
    std::optional<std::pair<double, Rule>> best;
    for (const Rule& wider : rule.wider_rules()) {
      // A lone model's unedited images are compared with others, so that drop is another matter.
      if (trials_.has_lone_model() && wider.edits.empty() != rule.edits.empty()) continue;
      const Evidence left = evidence(wider, kNamed.rule_units);
      const bool clearly_counts = left.surplus > kNamed.min_surplus_share * left.drop;
      if (left.drop >= (clearly_counts ? kNamed.half : kNamed.nearly_all) * drop &&
          (!best || left.drop > best->first))
        best = {left.drop, wider};
    }
    if (!best) return rule;
    rule = best->second;
  }
}

Rule Proposer::with_all_its_classes(Rule rule) {
  if (!rule.look_alikes.empty()) return rule;
  Rule general = rule;
  general.classes.clear();
  const std::span<const Trial> trials = measured(general, kNamed.class_units);
  std::map<int, LossSum> by_class;
  for (const Trial& trial : trials) by_class[trials_.label_of(trial)].add(unexplained_loss(trial));
  double worst = rule.classes.empty() ? 0 : evidence(rule, kNamed.rule_units).drop;
  for (const auto& [label, losses] : by_class)
    worst = std::max(worst, losses.is_clear() ? losses.mean() : 0);

  std::set<int> classes(rule.classes.begin(), rule.classes.end());
  for (const auto& [label, losses] : by_class) {
    if (losses.is_clear() && losses.mean() >= kNamed.half * worst) classes.insert(label);
  }
  LossSum others;
  for (const Trial& trial : trials) {
    if (!classes.contains(trials_.label_of(trial))) others.add(unexplained_loss(trial));
  }
  const bool is_widespread =
      others.is_clear() && others.mean() >= kNamed.share_of_other_classes * worst;
  const Evidence on_all = evidence(general, kNamed.class_units);
  if (classes.empty() || ((is_widespread || 2 * classes.size() > trials_.searched().size()) &&
                          on_all.surplus > kNamed.min_surplus_share * on_all.drop))
    return general;
  rule.classes.assign(classes.begin(), classes.end());
  return rule;
}

Claim Proposer::claim_of(const Rule& rule) {
  const TrialCounts whole(measured(rule, kNamed.rule_units), comparison_);
  Claim claim{comparison_, rule, whole.drop()};
  for (std::size_t i = 0; i < rule.edits.size(); ++i) {
    std::vector<CurvePoint>& curve = claim.curves.emplace_back();
    std::vector<double> drops;
    for (int step = 0; step <= kNamed.curve_steps; ++step) {
      Rule part = rule;
      part.edits[i].low = static_cast<float>(std::max(0, step - 1)) / kNamed.curve_steps;
      part.edits[i].high = static_cast<float>(step) / kNamed.curve_steps;
      // The range mostly begins at one of the stronger steps.
      const std::span<const Trial> trials =
          measured(part, 2 * step > kNamed.curve_steps ? kNamed.rule_units : kNamed.curve_units);
      std::set<int> pictures;
      for (const Trial& trial : trials) pictures.insert(trials_.picture_of(trial.row));
      curve.push_back({part.edits[i].low, part.edits[i].high, TrialCounts(trials, comparison_),
                       static_cast<int>(pictures.size())});
      drops.push_back(estimate(part, kNamed.curve_units).drop);
    }
    if (std::ranges::min(curve, {}, &CurvePoint::pictures).pictures == 0) {
      curve.clear();
    } else if (rule.edits[i].is_stronger_half()) {
      fit_range(drops, allowed_drop(rule, whole.other_accuracy()), claim.rule.edits[i]);
    }
  }
  const TrialCounts counts(measured(claim.rule, kNamed.rule_units), comparison_);
  claim.z_score = estimate(claim.rule, kNamed.rule_units).surplus * counts.total /
                  std::sqrt(1.0 + counts.lost + counts.gained);
  return claim;
}

bool Proposer::is_settled_by_claim(const Rule& rule) const {
  return std::ranges::any_of(claims_, [&](const Claim& claim) {
    return claim.is_likely() && narrows_classes_of(rule, claim);
  });
}

std::vector<Lead> Proposer::open_leads(const RuleMiner& miner) const {
  const double affordable = static_cast<double>(ceiling_ - trials_.spent()) /
                            (kNamed.units_per_racer * static_cast<double>(race_unit()));
  const auto racers =
      static_cast<std::size_t>(std::clamp(affordable, kNamed.fewest_racers, kNamed.most_racers));
  std::vector<Lead> leads = miner.leads(
      comparison_, [&](const Trial& trial) { return steering_loss(trial); },
      settled_.size() + 2 * racers);
  std::erase_if(leads, [&](const Lead& lead) { return is_settled(lead.rule); });
  leads.resize(std::min(leads.size(), racers));
  return leads;
}

std::vector<Lead> Proposer::open_step_leads() const {
  std::vector<Lead> leads = step_leads(trials_, seen_.steps, comparison_,
                                       [&](const Trial& trial) { return unexplained_loss(trial); });
  std::erase_if(leads, [&](const Lead& lead) {
    return settled_.contains(lead.rule) || std::ranges::any_of(claims_, [&](const Claim& claim) {
             return claim.is_likely() && claim.rule.has_edit(lead.rule.edits[0].range);
           });
  });
  leads.resize(std::min(leads.size(), kNamed.most_step_leads));
  return leads;
}

bool Proposer::exceeds_min_drop(const Rule& rule) {
  if (evidence(rule, kNamed.rule_units).surplus > 0) return true;
  if (!has_few_trials() || rule.edits.size() != 1) return false;
  const Evidence strongest = estimate(at_its_strongest(rule), kNamed.rule_units);
  return strongest.surplus > kNamed.surplus_at_strongest * strongest.drop;
}

bool Proposer::propose_from(const std::vector<Lead>& leads) {
  if (leads.empty()) return false;
  const Rule winner = race(leads);
  if (!exceeds_min_drop(winner)) {
    for (const Lead& lead : leads) settled_.insert(lead.rule);
    return false;
  }
  Rule rule = with_all_its_classes(without_needless_conditions(winner));
  if (rule.classes != winner.classes) rule = without_needless_conditions(rule);
  // Where the wider rule is doubtful, or has been claimed without much hope, the winner stands.
  if (!exceeds_min_drop(rule) || (settled_.contains(rule) && !is_settled_by_claim(rule)))
    rule = winner;
  const bool is_new = !is_settled(rule);
  if (is_new) claims_.push_back(claim_of(rule));
  settled_.insert(rule);
  if (!is_new || claims_.back().is_likely()) settled_.insert(winner);
  return is_new;
}

void Proposer::propose_unedited(const RuleMiner& miner) {
  const std::vector<Rule> groups = look_alike_rules(trials_.setup, seen_.unedited, comparison_);
  // A small budget must last for the edits too.
  const std::int64_t whole = ceiling_;
  if (!trials_.setup.ranges.empty()) ceiling_ = trials_.spent() + (whole - trials_.spent()) / 8;
  for (int made = 0; made < kNamed.most_unedited_claims; ++made) {
    std::vector<Lead> leads;
    for (const Rule& group : groups) {
      if (!is_settled(group)) leads.push_back({group});
    }
    std::ranges::copy_if(open_leads(miner), std::back_inserter(leads),
                         [](const Lead& lead) { return lead.score > kNamed.least_unedited_score; });
    if (!propose_from(leads)) break;
  }
  ceiling_ = whole;
}

std::vector<Lead> Proposer::edited_leads(const RuleMiner& miner) const {
  if (misses_ == kNamed.most_misses || claims_.size() >= kNamed.most_claims) return {};
  std::vector<Lead> leads = open_leads(miner);
  std::ranges::move(open_step_leads(), std::back_inserter(leads));
  return leads;
}

void Proposer::propose_edited(const std::vector<Lead>& leads) {
  if (!propose_from(leads)) ++misses_;
}

}  // namespace faultline::search
