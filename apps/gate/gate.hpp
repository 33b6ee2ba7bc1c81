#pragma once

#include "apps/cli/command.hpp"

namespace faultline::apps {

/// Runs the checks on the two operands, writes the verdict's files, and prints it.
Exit run_gate(const Arguments& arguments, Console& console);

}  // namespace faultline::apps
