#pragma once

#include <functional>
#include <map>
#include <string>

namespace faultline::tests {

/// Each of our parsers, by name. It returns whether the bytes were accepted; anything but a clean
/// refusal escapes as an exception or a crash.
const std::map<std::string, std::function<bool(const std::string&)>>& fuzz_targets();

}  // namespace faultline::tests
