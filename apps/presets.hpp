#pragma once

#include <map>
#include <string>

#include "apps/arguments.hpp"
#include "apps/commands.hpp"

namespace faultline::apps {

/// The text of each file in configs/, by its name. They are compiled in, so that a program that
/// links Faultline has them too.
const std::map<std::string, std::string>& presets();

/// Gives values from a preset, by its name or its file, to the options that have none yet.
void apply_preset(const Command& command, const Path& preset, Arguments& arguments);

/// Parses a command's words, and fills in what its `--config` file says.
Arguments parse_arguments(const Command& command, const Words& words);

}  // namespace faultline::apps
