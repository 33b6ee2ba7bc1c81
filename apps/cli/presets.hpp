#pragma once

#include <map>
#include <string>

namespace faultline::apps {

/// The text of each file in configs/, by its stem. They are compiled in, so that a program that
/// links Faultline has them too.
const std::map<std::string, std::string>& presets();

}  // namespace faultline::apps
