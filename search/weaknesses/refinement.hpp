#pragma once

#include <set>

#include "search/weaknesses/rule_measurements.hpp"

namespace faultline::search {

/// Makes a claim of a rule that shows a drop: without the conditions that add little, with all the
/// classes that share the drop, and with its ranges fitted. `evidence` is what showed it. Where the
/// wider rule is doubtful, or among the `settled` ones, the rule itself stands. Adds both to those.
/// A wider claim may go with it.
std::vector<Claim> refined(const Rule& rule, const RuleEvidence& evidence,
                           RuleMeasurements& measurements, std::set<Rule>& settled);

}  // namespace faultline::search
