#pragma once

#include "apps/cli/arguments.hpp"

/// `-o` and `--force`.
namespace faultline::apps {

Options output_options(const std::string& value, const std::string& help);
/// Whether this is a report, a JSON result or an HDF5 file that Faultline wrote.
bool is_own_work(const Path& path);
/// The one rule for what may be overwritten. Throws unless `path` can be written, and is new, or is
/// replaced by `--force`, or is our own work under `--resume`. A file that cannot show this itself
/// has a `witness`, which is always written first. The data is never replaced.
void claim(const Path& path, const Arguments& arguments, const Path& witness = {});
/// Throws when results in this folder would change what `--data` means.
void claim_folder(const Path& folder, const Arguments& arguments);
/// The claimed file that `-o` names. It must have one of the `extensions`.
Path output_file(const Arguments& arguments, const std::vector<std::string>& extensions);

/// The arguments, with `--force`.
Arguments forced(Arguments arguments);

}  // namespace faultline::apps
