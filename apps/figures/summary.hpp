#pragma once

#include "apps/cli/json.hpp"
#include "search/campaign.hpp"

/// Parts of a run's summary.json.
namespace faultline::apps {

inline constexpr int kSummaryVersion = 1;

/// `format_version`, `queries`, `seconds`, `findings`, `funnel`, `faults` and `kinds`.
Json campaign_json(const search::Campaign& campaign);

/// The versions and the CPU, which can change a quantised model's answers.
Json machine_json();

}  // namespace faultline::apps
