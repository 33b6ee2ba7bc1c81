#include "search/weaknesses/proposer.hpp"

#include <cmath>

#include "search/weaknesses/mining.hpp"

namespace faultline::search {
namespace {

constexpr std::size_t kMostRacers = 24;
constexpr int kMostUneditedClaims = 3;
constexpr std::size_t kMostClaims = 6;
constexpr int kMostMisses = 3;

/// The sizes of measurements, in units.
constexpr std::size_t kRuleUnits = 6;
constexpr std::size_t kClassUnits = 24;
constexpr std::size_t kCurveUnits = 3;
constexpr int kCurveSteps = 4;

/// A condition is dropped when this share of the drop is there without it; and at the second share,
/// if that alone is a weakness.
constexpr double kNearlyAll = 0.8;
constexpr double kHalf = 0.5;
constexpr double kMostOfEffect = 0.7;
/// A rule is about all classes when the others clearly have this share of the worst ones' drop.
constexpr double kShareOfOtherClasses = 0.15;
constexpr double kClearDeviations = 2.5;

struct LossSum {
  void add(double loss) { *this = {sum + loss, squares + loss * loss, count + 1}; }
  [[nodiscard]] double mean() const { return sum / std::max(1, count); }
  [[nodiscard]] bool is_clear() const { return sum > kClearDeviations * std::sqrt(squares); }

  double sum = 0;
  double squares = 0;
  int count = 0;
};

/// The steps around the worst one in which the edit has most of its effect. The first step, which
/// begins at no edit at all, is never one.
void fit_range(const std::vector<CurvePoint>& curve, double least, EditCondition& condition) {
  const auto drop = [](const CurvePoint& point) { return point.counts.drop(); };
  const auto mildest = curve.begin() + 2;
  const auto worst = std::ranges::max_element(mildest, curve.end(), {}, drop);
  if (drop(*worst) < least) return;
  const double enough = std::lerp(drop(curve[0]), drop(*worst), kMostOfEffect);
  auto first = worst;
  auto last = worst;
  while (first > mildest && drop(first[-1]) >= enough) --first;
  while (last + 1 < curve.end() && drop(last[1]) >= kHalf * enough) ++last;
  condition.low = first->low;
  condition.high = last->high;
}

/// Whether the rule only picks classes out of a claim.
bool narrows_classes_of(const Rule& rule, const Claim& claim) {
  const Rule& wide = claim.rule;
  return std::ranges::equal(rule.edits, wide.edits, {}, &EditCondition::range,
                            &EditCondition::range) &&
         rule.column == wide.column && rule.look_alikes.empty() && wide.look_alikes.empty() &&
         (wide.classes.empty() ||
          (!rule.classes.empty() && std::ranges::includes(wide.classes, rule.classes)));
}

}  // namespace

double least_drop(const WeaknessSetup& setup, const Rule& rule, double other_accuracy) {
  // Two trainings of one recipe differ more on narrower groups, and where both are often wrong.
  constexpr std::array kOfAllClasses{0.02, 0.03, 0.10, 0.20};
  constexpr std::array kOfSomeClasses{0.05, 0.07, 0.25, 0.38};
  constexpr double kShareOfErrors = 0.25;
  // A learned edit has many more ways to fit a model than one named edit has.
  const double usual = (rule.classes.empty() ? kOfAllClasses : kOfSomeClasses)
                           .at(rule.learned ? 2 : rule.condition_count());
  return setup.least_drop.value_or(usual + kShareOfErrors * (1 - other_accuracy));
}

Proposer::Proposer(Trials& trials, const Exploration& seen, Comparison comparison, std::size_t unit,
                   std::int64_t ceiling, Random random)
    : trials_(trials),
      seen_(seen),
      comparison_(comparison),
      unit_(unit),
      ceiling_(ceiling),
      random_(random) {}

std::span<const Trial> Proposer::measured(const Rule& rule, std::size_t units) {
  std::vector<Trial>& known = measurements_[rule];
  // A lone model's trial may need a query for its baseline too.
  const auto left = static_cast<std::size_t>(std::max<std::int64_t>(0, ceiling_ - trials_.spent()) /
                                             (trials_.has_lone_model() ? 2 : 1));
  const std::size_t wanted = std::min(units * unit_, known.size() + left);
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

double Proposer::unexplained_loss(const Trial& trial) const {
  double explained = 0;
  for (const Claim& claim : claims_) {
    // A lone model's edited trial is compared with the same image, whatever group that is in.
    if (trials_.has_lone_model() && claim.rule.edits.empty() && !trial.edits.is_empty()) continue;
    if (claim.rule.takes(trials_.setup.images, trial.row) &&
        claim.rule.holds_for(trial.edits, trials_.setup.ranges))
      explained = std::max(explained, claim.drop);
  }
  return comparison_.loss(trial) - explained;
}

Proposer::Evidence Proposer::evidence(const Rule& rule, std::size_t units) {
  // Unedited images cost a query only once.
  const std::span<const Trial> trials = measured(rule, rule.edits.empty() ? kClassUnits : units);
  LossSum losses;
  for (const Trial& trial : trials) losses.add(unexplained_loss(trial));
  const double other_accuracy = TrialCounts(trials, comparison_).other_accuracy();
  return {losses.mean(), losses.mean() - least_drop(trials_.setup, rule, other_accuracy)};
}

/// Successive halving: the better half goes on, with twice the trials.
Rule Proposer::race(std::vector<Rule> rules) {
  for (std::size_t units = 1; rules.size() > 1; units *= 2) {
    std::multimap<double, Rule, std::greater<>> ranked;
    for (const Rule& rule : rules) ranked.emplace(evidence(rule, units).surplus, rule);
    rules.resize(rules.size() / 2);
    auto next = ranked.begin();
    for (Rule& rule : rules) rule = next++->second;
  }
  return rules[0];
}

Rule Proposer::without_needless_conditions(Rule rule) {
  const double drop = evidence(rule, kRuleUnits).drop;
  for (;;) {
    std::optional<std::pair<double, Rule>> best;
    for (const Rule& wider : rule.wider_rules()) {
      // A lone model's unedited images are compared with others, so that drop is another matter.
      if (trials_.has_lone_model() && wider.edits.empty() != rule.edits.empty()) continue;
      const Evidence left = evidence(wider, kRuleUnits);
      const bool clearly_counts = left.surplus > kHalf * kHalf * left.drop;
      if (left.drop >= (clearly_counts ? kHalf : kNearlyAll) * drop &&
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
  const std::span<const Trial> trials = measured(general, kClassUnits);
  std::map<int, LossSum> by_class;
  for (const Trial& trial : trials) by_class[trials_.label_of(trial)].add(unexplained_loss(trial));
  double worst = rule.classes.empty() ? 0 : evidence(rule, kRuleUnits).drop;
  for (const auto& [label, losses] : by_class)
    worst = std::max(worst, losses.is_clear() ? losses.mean() : 0);

  std::set<int> classes(rule.classes.begin(), rule.classes.end());
  for (const auto& [label, losses] : by_class) {
    if (losses.is_clear() && losses.mean() >= kHalf * worst) classes.insert(label);
  }
  LossSum others;
  for (const Trial& trial : trials) {
    if (!classes.contains(trials_.label_of(trial))) others.add(unexplained_loss(trial));
  }
  const bool is_widespread = others.is_clear() && others.mean() >= kShareOfOtherClasses * worst;
  const Evidence on_all = evidence(general, kClassUnits);
  if (classes.empty() || ((is_widespread || 2 * classes.size() > trials_.searched().size()) &&
                          on_all.surplus > kHalf * kHalf * on_all.drop))
    return general;
  rule.classes.assign(classes.begin(), classes.end());
  return rule;
}

void Proposer::add_claim(const Rule& rule) {
  const TrialCounts counts(measured(rule, kRuleUnits), comparison_);
  Claim claim{comparison_, rule, counts.drop()};
  claim.promise = (counts.drop() - least_drop(trials_.setup, rule, counts.other_accuracy())) *
                  counts.total / std::sqrt(1.0 + counts.lost + counts.gained);
  for (std::size_t i = 0; i < rule.edits.size(); ++i) {
    std::vector<CurvePoint>& curve = claim.curves.emplace_back();
    for (int step = 0; step <= kCurveSteps; ++step) {
      Rule part = rule;
      part.edits[i].low = static_cast<float>(std::max(0, step - 1)) / kCurveSteps;
      part.edits[i].high = static_cast<float>(step) / kCurveSteps;
      const std::span<const Trial> trials = measured(part, kCurveUnits);
      std::set<int> pictures;
      for (const Trial& trial : trials) pictures.insert(trials_.picture_of(trial.row));
      curve.push_back({part.edits[i].low, part.edits[i].high, TrialCounts(trials, comparison_),
                       static_cast<int>(pictures.size())});
    }
    if (std::ranges::min(curve, {}, &CurvePoint::pictures).pictures == 0) {
      curve.clear();
    } else {
      fit_range(curve, least_drop(trials_.setup, rule, counts.other_accuracy()),
                claim.rule.edits[i]);
    }
  }
  claims_.push_back(std::move(claim));
}

bool Proposer::is_settled(const Rule& rule) const {
  return settled_.contains(rule) || std::ranges::any_of(claims_, [&](const Claim& claim) {
           return narrows_classes_of(rule, claim);
         });
}

bool Proposer::propose_from(std::vector<Rule> rules) {
  std::erase_if(rules, [&](const Rule& rule) { return is_settled(rule); });
  rules.resize(std::min({rules.size(), kMostRacers, 2 * unit_}));
  if (rules.empty()) return false;
  const Rule winner = race(rules);
  if (evidence(winner, kRuleUnits).surplus <= 0) {
    settled_.insert(rules.begin(), rules.end());
    return false;
  }
  Rule rule = with_all_its_classes(without_needless_conditions(winner));
  if (rule.classes != winner.classes) rule = without_needless_conditions(rule);
  if (evidence(rule, kRuleUnits).surplus <= 0) rule = winner;
  const bool is_new = !is_settled(rule);
  settled_.insert({winner, rule});
  if (is_new) add_claim(rule);
  return is_new;
}

void Proposer::propose_unedited() {
  std::vector<const Trial*> seen;
  seen.reserve(seen_.unedited.size());
  for (const Trial& trial : seen_.unedited) seen.push_back(&trial);
  const std::vector<Rule> groups = look_alike_rules(trials_.setup, seen_.unedited, comparison_);
  // A small budget must last for the edits too.
  const std::int64_t whole = ceiling_;
  if (!trials_.setup.ranges.empty()) ceiling_ = trials_.spent() + (whole - trials_.spent()) / 4;
  for (int made = 0; made < kMostUneditedClaims; ++made) {
    std::vector<Rule> rules = mine_rules(
        trials_.setup, seen, [&](const Trial& trial) { return unexplained_loss(trial); },
        settled_.size() + 2 * kMostRacers);
    rules.insert(rules.begin(), groups.begin(), groups.end());
    if (!propose_from(rules)) break;
  }
  ceiling_ = whole;
}

bool Proposer::propose_edited() {
  std::vector<const Trial*> seen;
  for (const std::vector<Trial>& alone : seen_.single_edits) {
    for (const Trial& trial : alone) seen.push_back(&trial);
  }
  for (const Trial& trial : seen_.mixed) seen.push_back(&trial);
  const auto loss = [&](const Trial& trial) { return unexplained_loss(trial); };
  if (!propose_from(mine_rules(trials_.setup, seen, loss, settled_.size() + 2 * kMostRacers)))
    ++misses_;
  return misses_ < kMostMisses && claims_.size() < kMostClaims && trials_.spent() < ceiling_;
}

}  // namespace faultline::search
