#pragma once

#include <map>
#include <span>
#include <vector>

#include "search/weaknesses/claim.hpp"
#include "search/weaknesses/drop_estimate.hpp"
#include "search/weaknesses/exploration.hpp"

namespace faultline::search {

/// What some trials of a rule show against one model.
struct RuleEvidence {
  [[nodiscard]] double surplus() const { return estimate.drop() - least; }
  [[nodiscard]] double z_score() const { return surplus() / std::max(1e-6, estimate.error()); }

  DropEstimate estimate;  ///< Of the drop beyond what the claims so far explain.
  double least = 0;       ///< A smaller one is allowed, or no news.
  TrialCounts counts;
  double explained = 0;
};

/// The searched trials of each rule that has been tried against one model.
class RuleMeasurements {
 public:
  /// Keeps references to the first three.
  RuleMeasurements(Trials& trials, const Exploration& seen, const std::vector<Claim>& claims,
                   Comparison comparison, Random random);

  /// Gives each rule at least so many trials, in one batch, where the budget and the images allow.
  void measure(std::span<const std::pair<Rule, std::size_t>> wanted);
  const std::vector<Trial>& trials_of(const Rule& rule) { return known_[rule]; }
  RuleEvidence evidence(const Rule& rule);
  /// For trials of the rule, or of a part of it.
  [[nodiscard]] DropEstimate empty_estimate(const Rule& rule) const;
  void add_to(DropEstimate& estimate, const Trial& trial) const;
  /// The part of its loss that the claims so far account for.
  [[nodiscard]] double explained(const Trial& trial) const;
  /// Takes the exploration's present variance.
  void refresh() { usual_variance_ = seen.usual_variance(comparison); }

  Trials& trials;
  const Exploration& seen;
  const Comparison comparison;

 private:
  const std::vector<Claim>& claims_;
  Random random_;
  double usual_variance_ = 0;
  std::map<Rule, std::vector<Trial>> known_;
};

}  // namespace faultline::search
