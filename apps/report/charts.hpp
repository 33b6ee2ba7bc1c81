#pragma once

#include <string>

#include "apps/cli/console.hpp"
#include "data/findings.hpp"

/// The report's figures, each as a piece of HTML.
namespace faultline::apps {

std::string funnel_chart(const Json& funnel, std::size_t models);

/// Findings against seconds: all of them, and each model's wrong answers.
std::string timeline_chart(const data::Findings& findings, double seconds);

/// Each criterion against queries, from a summary's `coverage.over_time`.
std::string coverage_chart(const Json& over_time);

/// A small chart of each of a tuning's `curves` against its steps.
std::string curve_charts(const Json& curves);

/// One model's wrong answers by label and answer, for at most the 20 classes most involved.
std::string heat_map(const data::Findings& findings, std::size_t model);

}  // namespace faultline::apps
