#pragma once

#include <string>

#include "apps/cli/console.hpp"

/// A gate's result, from its JSON, for CI systems.
namespace faultline::apps {

/// An inconclusive check is an error, so that no dashboard shows it as green.
std::string junit_xml(const Json& result);
std::string gate_markdown(const Json& result);

}  // namespace faultline::apps
