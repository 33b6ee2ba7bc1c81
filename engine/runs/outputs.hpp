#pragma once

#include <string>
#include <vector>

#include "engine/job.hpp"
#include "engine/options.hpp"

namespace faultline {

/// Whether this is a report, a JSON result or an HDF5 file that Faultline wrote.
bool is_own_work(const Path& path);

/// The one rule for what a command may overwrite.
class Outputs {
 public:
  Outputs(const Job& job, OutputOptions options, const DataOptions& data = {});

  /// Never replaces this input either. `option` is for the message.
  void protect(const Path& input, const std::string& option) {
    inputs_.emplace_back(input, option);
  }

  /// Throws unless `path` can be written, and is new, or is replaced by `--force`, or is our own
  /// work under `--resume`. A file that cannot show this itself has a `witness`, which is always
  /// written first. The data is never replaced.
  void claim(const Path& path, const Path& witness = {}) const;
  /// Throws when results in this folder would change what `--data` means.
  void claim_folder(const Path& folder) const;
  /// The claimed file that `-o` names. It must have one of the `extensions`.
  [[nodiscard]] Path file(const std::vector<std::string>& extensions) const;

 private:
  const Job& job_;
  OutputOptions options_;
  Path data_;
  std::vector<std::pair<Path, std::string>> inputs_;
};

}  // namespace faultline
