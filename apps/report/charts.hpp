#pragma once

#include <string>

#include "apps/console.hpp"
#include "data/findings.hpp"

/// The report's figures, each as a piece of HTML.
namespace faultline::apps {

std::string funnel_chart(const Json& funnel);

/// Findings against seconds: all of them, and each model's wrong answers.
std::string timeline_chart(const data::Findings& findings, double seconds);

/// One model's wrong answers by label and answer, for at most the 20 classes most involved.
std::string heat_map(const data::Findings& findings, std::size_t model);

}  // namespace faultline::apps
