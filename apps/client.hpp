#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace faultline::apps {

inline constexpr std::string_view kClientOption = "--client";

/// Runs a command for the Python package, which holds the other end of the inherited socket with
/// this `descriptor`, and answers for the user's models and edits. python/faultline/_engine.py
/// has the protocol. Returns the exit status.
int serve_client(const std::string& descriptor, const std::vector<std::string>& words);

}  // namespace faultline::apps
