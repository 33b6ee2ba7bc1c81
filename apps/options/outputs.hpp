#pragma once

#include "apps/cli/arguments.hpp"

/// `-o` and `--force`.
namespace faultline::apps {

Options output_options(const std::string& value, const std::string& help);
/// Throws unless `path` can be written, and is either new or replaced by `--force`.
void claim(const Path& path, const Arguments& arguments);
/// The claimed file that `-o` names. It must have one of the `extensions`.
Path output_file(const Arguments& arguments, const std::vector<std::string>& extensions);

/// The arguments, with `--force`.
Arguments forced(Arguments arguments);

}  // namespace faultline::apps
