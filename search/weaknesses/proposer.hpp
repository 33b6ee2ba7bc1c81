#pragma once

#include <set>
#include <vector>

#include "search/scheduler.hpp"
#include "search/weaknesses/rule_measurements.hpp"

namespace faultline::search {

/// Mines leads against one model from the exploration, tries the likeliest on fresh edits, and
/// makes claims of those that hold. Each claim accounts for losses that the earlier ones do not.
class Proposer final : public Task {
 public:
  /// Keeps references to the first three, and adds to the `claims`.
  Proposer(Trials& trials, const Exploration& seen, std::vector<Claim>& claims,
           Comparison comparison, Random random);

  double gain() override;
  void step() override;

 private:
  struct OpenLead {
    Lead lead;
    Rule tried;  ///< The same, perhaps at its strongest.
    std::size_t most_trials = 0;
    std::size_t trials = 0;
    double gain = 0;
    bool is_ready = false;  ///< To be claimed.
  };

  [[nodiscard]] bool has_small_plan() const { return trials_.setup.queries < kNamed.small_plan; }
  [[nodiscard]] std::vector<Lead> mined_leads();
  void mine();
  /// Of the first lead.
  void make_claims();
  /// Sets its gain by its trials so far.
  void judge(OpenLead& open);

  Trials& trials_;
  const Exploration& seen_;
  std::vector<Claim>& claims_;
  RuleMeasurements measurements_;
  std::vector<OpenLead> leads_;  ///< The greatest gain first.
  std::set<Rule> settled_;       ///< Those that were claimed, or led to nothing new.
  std::vector<Rule> look_alikes_;
  std::size_t clustered_at_ = 0;      ///< The unedited trials from which those were made.
  std::size_t mined_at_ = 0;          ///< The size of the exploration,
  std::size_t claims_at_mining_ = 0;  ///< and the number of claims.
  std::size_t claims_made_ = 0;
  std::int64_t spent_at_gain_ = -1;
};

}  // namespace faultline::search
