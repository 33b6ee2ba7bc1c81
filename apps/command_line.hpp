#pragma once

#include <string>
#include <vector>

#include "apps/console.hpp"
#include "core/context.hpp"

namespace faultline::apps {

/// Runs `faultline WORDS...`, and returns the exit status.
int run_command_line(const std::vector<std::string>& words, Console& console,
                     const Context& own = {});

}  // namespace faultline::apps
