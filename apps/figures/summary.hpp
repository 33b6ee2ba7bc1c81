#pragma once

#include "apps/cli/json.hpp"
#include "data/review.hpp"
#include "search/campaign.hpp"

/// Parts of a run's summary.json.
namespace faultline::apps {

inline constexpr int kSummaryVersion = 1;

/// `format_version`, `queries`, `seconds`, `findings`, `funnel`, `class_queries`, `faults` and
/// `kinds`.
Json campaign_json(const search::Campaign& campaign);

/// Sets `review`, and lets it overrule `reliable`.
void add_review(Json& summary, const data::ReviewedFindings& run);

/// The versions and the CPU, which can change a quantised model's answers.
Json machine_json();

}  // namespace faultline::apps
