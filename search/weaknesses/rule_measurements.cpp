#include "search/weaknesses/rule_measurements.hpp"

#include <algorithm>
#include <iterator>
#include <set>

namespace faultline::search {
namespace {

/// Whether the rule only picks classes out of a claim.
bool narrows_classes_of(const Rule& rule, const Claim& claim) {
  const Rule& wide = claim.rule;
  return rule.has_conditions_of(wide) && rule.look_alikes.empty() && wide.look_alikes.empty() &&
         wide.has_classes_of(rule);
}

/// Of one of the claim's images under these edits. A lone edit also harms below its claimed range.
double expected_drop(const Claim& claim, const data::Edits& edits, const data::EditRanges& ranges) {
  if (claim.rule.holds_for(edits, ranges)) return claim.drop;
  if (claim.curves.size() != 1) return 0;
  const float share = ranges[claim.rule.edits[0].range].share_in(edits);
  for (const CurvePoint& point : claim.curves[0]) {
    if (point.low >= kNamed.strong_edit && share > point.low && share <= point.high)
      return point.counts.drop();
  }
  return 0;
}

}  // namespace

RuleMeasurements::RuleMeasurements(Trials& trials, const Exploration& seen,
                                   const std::vector<Claim>& claims, Comparison comparison,
                                   Random random)
    : trials(trials), seen(seen), comparison(comparison), claims_(claims), random_(random) {}

void RuleMeasurements::measure(std::span<const std::pair<Rule, std::size_t>> wanted) {
  std::vector<Trial> more;
  std::vector<std::vector<Trial>*> owners;
  for (const auto& [rule, count] : wanted) {
    std::vector<Trial>& known = known_[rule];
    if (known.size() >= count || std::ranges::count(owners, &known) > 0) continue;
    std::vector<Trial> drawn =
        trials.draw(rule, count - (rule.edits.empty() ? 0 : known.size()), random_);
    // An unedited image must not come twice.
    std::set<std::size_t> rows;
    for (const Trial& trial : known) rows.insert(trial.row);
    if (rule.edits.empty())
      std::erase_if(drawn, [&](const Trial& trial) { return rows.contains(trial.row); });
    drawn.resize(std::min(drawn.size(), count - known.size()));
    std::ranges::move(drawn, std::back_inserter(more));
    owners.resize(more.size(), &known);
  }
  more.resize(trials.affordable(more.size()));
  // In pieces, so that it ends soon after the time is up.
  for (std::size_t done = 0; done < more.size();) {
    const std::span piece = std::span(more).subspan(
        done, std::min(more.size() - done, std::max(1UL, 2 * trials.batch())));
    if (!trials.run(piece)) return;
    for (Trial& trial : piece) owners[done++]->push_back(std::move(trial));
  }
}

double RuleMeasurements::explained(const Trial& trial) const {
  double most = 0;
  for (const Claim& claim : claims_) {
    if (!claim.is_likely() || claim.comparison != comparison) continue;
    // A lone model's edited trial is compared with the same image, whatever group that is in.
    if (trials.has_lone_model() && claim.rule.edits.empty() && !trial.edits.is_empty()) continue;
    if (claim.rule.takes(trials.setup.images(), trial.row))
      most = std::max(most, expected_drop(claim, trial.edits, trials.setup.ranges));
  }
  return most;
}

DropEstimate RuleMeasurements::empty_estimate(const Rule& rule) const {
  // A drop as large as the allowed one has a variance of its own, which a few trials may not show.
  return {
      usual_variance_ + allowance_of(trials.setup, rule, 1).drop / 2,
      trials.setup.allowances.change == oracle::Change::conversion ? kNamed.bias_in_conversion : 1};
}

void RuleMeasurements::add_to(DropEstimate& estimate, const Trial& trial) const {
  estimate.add(comparison.loss(trial), seen.soft_loss(trial, comparison), explained(trial),
               trials.picture_of(trial.row));
}

RuleEvidence RuleMeasurements::evidence(const Rule& rule) {
  const std::vector<Trial>& own = known_[rule];
  RuleEvidence found{empty_estimate(rule), 0, TrialCounts(own, comparison)};
  double& known = found.explained;
  for (const Trial& trial : own) {
    add_to(found.estimate, trial);
    known += explained(trial) / static_cast<double>(own.size());
  }
  const bool picks_classes = std::ranges::any_of(claims_, [&](const Claim& claim) {
    return claim.is_likely() && claim.comparison == comparison && narrows_classes_of(rule, claim);
  });
  const double allowed =
      allowance_of(trials.setup, rule, own.empty() ? 1 : found.counts.other_accuracy()).drop;
  found.least =
      std::max(allowed - std::min(known, allowed / 2),
               picks_classes
                   ? (kNamed.times_explained_in_classes - 1) * known
                   : std::min((kNamed.times_explained - 1) * known,
                              kNamed.share_of_remaining * (found.counts.other_accuracy() - known)));
  return found;
}

}  // namespace faultline::search
