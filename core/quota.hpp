#pragma once

#include <optional>

#include "core/path.hpp"

namespace faultline {

/// What a container or a job may use of the machine, by its control group and those above it.
struct Quota {
  /// `root` is that of the file system.
  static Quota of_this_process(const Path& root = "/");

  std::optional<double> cores;
  std::optional<double> bytes;
};

}  // namespace faultline
