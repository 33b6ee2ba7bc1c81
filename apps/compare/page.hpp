#pragma once

#include "apps/compare/results.hpp"

namespace faultline::apps {

/// `result` is compare.json.
std::string comparison_page(const Json& result, const std::vector<Contestant>& contestants,
                            const std::vector<std::string>& class_names);

}  // namespace faultline::apps
