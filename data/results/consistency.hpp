#pragma once

#include "data/results/results.hpp"

namespace faultline {

/// Whether its weaknesses are of its own models and classes. A summary may have been edited.
bool is_consistent(const RunResult& run);

}  // namespace faultline
