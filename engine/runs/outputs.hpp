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
  /// The job must know its inputs.
  Outputs(const Job& job, OutputOptions options) : job_(job), options_(std::move(options)) {}

  /// Under `--resume` without `--force`, this file may be an input too: the work goes on in it.
  void go_on_in(const Path& path) { unfinished_ = path; }

  /// Throws unless `path` can be written, and is new, or is replaced by `--force`, or is our own
  /// work under `--resume`. A file that cannot show this itself has a `witness`, which is always
  /// written first. An input is never replaced.
  void claim(const Path& path, const Path& witness = {}) const;
  /// Throws when results in this folder would change what an input means, or would take the
  /// place of another kind of result.
  void claim_folder(const Path& folder) const;
  /// The claimed file that `-o` names. It must have one of the `extensions`.
  [[nodiscard]] Path file(const std::vector<std::string>& extensions) const;

 private:
  const Job& job_;
  OutputOptions options_;
  Path unfinished_;
};

}  // namespace faultline
