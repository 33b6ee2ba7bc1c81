#pragma once

#include <string>

#include "data/findings.hpp"

namespace faultline::apps {

/// A page on which a person labels these findings, one at a time. It holds neither the referee's
/// labels nor the models' answers.
std::string review_page(const data::Findings& findings, std::span<const std::size_t> rows);

}  // namespace faultline::apps
