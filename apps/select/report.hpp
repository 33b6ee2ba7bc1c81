#pragma once

#include "apps/cli/console.hpp"

/// What `select` found, for people. `result` is its JSON.
namespace faultline::apps {

std::string selection_verdict(const Json& result);
std::string selection_text(const Json& result);
std::string selection_page(const Json& result);

}  // namespace faultline::apps
