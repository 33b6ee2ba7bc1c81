#pragma once

#include "apps/cli/command.hpp"

namespace faultline::apps {

/// Repairs the model of a `retrain` command line, measures it, and writes the report.
Exit retrain(const Arguments& arguments, Console& console);

}  // namespace faultline::apps
