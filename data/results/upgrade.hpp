#pragma once

#include "data/results/json.hpp"

namespace faultline::data {

/// Converts a stored result of an earlier release, as it is opened. No other code knows of those.
void upgrade_result(Json& result);

}  // namespace faultline::data
