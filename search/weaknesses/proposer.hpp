#pragma once

#include <map>
#include <set>
#include <vector>

#include "search/weaknesses/claim.hpp"
#include "search/weaknesses/exploration.hpp"
#include "search/weaknesses/mining.hpp"
#include "search/weaknesses/trials.hpp"

namespace faultline::search {

/// Makes claims against one model, one at a time. Each accounts for losses that the earlier ones do
/// not, so no two say the same thing.
class Proposer {
 public:
  /// Keeps references to the first two. `unit` is the size of the smallest measurement, and no
  /// query is made once `trials` has spent `ceiling`.
  Proposer(Trials& trials, const Exploration& seen, Comparison comparison, std::size_t unit,
           std::int64_t ceiling, Random random);

  void propose_unedited(const RuleMiner& miner);
  /// The rules with edits that are next to be tried. None once a try would find nothing.
  [[nodiscard]] std::vector<Lead> edited_leads(const RuleMiner& miner) const;
  void propose_edited(const std::vector<Lead>& leads);
  [[nodiscard]] const std::vector<Claim>& claims() const { return claims_; }

 private:
  /// What a measurement shows beyond the claims so far.
  struct Evidence {
    double drop = 0;
    double surplus = 0;  ///< The drop less the least that counts.
  };

  /// At least so many trials of the rule, where the budget and the images allow.
  std::span<const Trial> trials_of(const Rule& rule, std::size_t count);
  /// So many units of them, or more of unedited images, which cost a query only once.
  std::span<const Trial> measured(const Rule& rule, std::size_t units);
  [[nodiscard]] std::size_t race_unit() const { return std::max<std::size_t>(4, unit_ / 2); }
  Evidence evidence(const Rule& rule, std::size_t units, double soft_share = 0);
  /// Less noisy than that: halfway between the loss and the soft loss.
  Evidence estimate(const Rule& rule, std::size_t units) { return evidence(rule, units, 0.5); }
  /// The share of its loss that the claims so far account for.
  [[nodiscard]] double explained(const Trial& trial) const;
  [[nodiscard]] double unexplained_loss(const Trial& trial) const {
    return comparison_.loss(trial) - explained(trial);
  }
  [[nodiscard]] double unexplained_soft_loss(const Trial& trial) const {
    return seen_.soft_loss(trial, comparison_) - explained(trial);
  }

  /// With few trials, leads are raced at their strongest, and by the soft loss. With many, it is
  /// better to go by just what will be confirmed, since the soft loss blunts a sharp fault.
  [[nodiscard]] bool has_few_trials() const { return unit_ < 10; }
  [[nodiscard]] double steering_loss(const Trial& trial) const {
    return has_few_trials() ? unexplained_soft_loss(trial) : unexplained_loss(trial);
  }

  [[nodiscard]] double allowed_drop(const Rule& rule, double other_accuracy) const {
    return allowance_of(trials_.setup, rule, other_accuracy).drop;
  }
  [[nodiscard]] bool is_settled_by_claim(const Rule& rule) const;
  [[nodiscard]] bool is_settled(const Rule& rule) const {
    return settled_.contains(rule) || is_settled_by_claim(rule);
  }
  [[nodiscard]] std::vector<Lead> open_leads(const RuleMiner& miner) const;
  /// Leads at the strengths that the miner does not see.
  [[nodiscard]] std::vector<Lead> open_step_leads() const;
  bool propose_from(const std::vector<Lead>& leads);
  Rule race(const std::vector<Lead>& leads);
  Rule without_needless_conditions(Rule rule);
  Rule with_all_its_classes(Rule rule);
  /// Whether its drop exceeds the least that counts, at least where a lone edit is strongest.
  bool exceeds_min_drop(const Rule& rule);
  Claim claim_of(const Rule& rule);

  Trials& trials_;
  const Exploration& seen_;
  Comparison comparison_;
  std::size_t unit_;
  std::int64_t ceiling_;
  Random random_;
  std::map<Rule, std::vector<Trial>> measurements_;
  std::set<Rule> settled_;  ///< Those that were claimed, or led to nothing new.
  std::vector<Claim> claims_;
  int misses_ = 0;
};

}  // namespace faultline::search
