#pragma once

#include <map>
#include <set>
#include <vector>

#include "search/weaknesses/exploration.hpp"
#include "search/weaknesses/trials.hpp"

namespace faultline::search {

/// The counts between two shares of an edit's range, with a rule's other conditions in force.
struct CurvePoint {
  float low = 0;
  float high = 0;
  TrialCounts counts;
  int pictures = 0;
};

/// A rule on which one model seems to be worse, before any held-out image is used.
struct Claim {
  Comparison comparison;
  Rule rule;
  double drop = 0;
  std::vector<std::vector<CurvePoint>> curves;  ///< For each of the rule's edits.
  double promise = 0;  ///< Its standard errors above the least drop, on the searched images.
};

/// The drop that a weakness must surely exceed, where the other model is so accurate.
double least_drop(const WeaknessSetup& setup, const Rule& rule, double other_accuracy);

/// Makes claims against one model, one at a time. Each accounts for losses that the earlier ones do
/// not, so no two say the same thing.
class Proposer {
 public:
  /// Keeps references to the first two. `unit` is the size of the smallest measurement, and no
  /// query is made once `trials` has spent `ceiling`.
  Proposer(Trials& trials, const Exploration& seen, Comparison comparison, std::size_t unit,
           std::int64_t ceiling, Random random);

  void propose_unedited();
  /// False once further calls would find nothing.
  bool propose_edited();
  [[nodiscard]] const std::vector<Claim>& claims() const { return claims_; }

 private:
  /// What a measurement shows beyond the claims so far.
  struct Evidence {
    double drop = 0;
    double surplus = 0;  ///< The drop less the least that counts.
  };

  /// At least so many units of trials of the rule, where the budget and the images allow.
  std::span<const Trial> measured(const Rule& rule, std::size_t units);
  Evidence evidence(const Rule& rule, std::size_t units);
  [[nodiscard]] double unexplained_loss(const Trial& trial) const;

  [[nodiscard]] bool is_settled(const Rule& rule) const;
  bool propose_from(std::vector<Rule> rules);
  Rule race(std::vector<Rule> rules);
  Rule without_needless_conditions(Rule rule);
  Rule with_all_its_classes(Rule rule);
  void add_claim(const Rule& rule);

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
