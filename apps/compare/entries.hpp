#pragma once

#include "apps/runs/testbed.hpp"

namespace faultline::apps {

/// One method of a comparison, with its settings.
struct Entry {
  std::string name;  ///< As the user wrote it.
  Arguments arguments;

  /// The name in characters that suit a folder.
  [[nodiscard]] std::string folder_name() const;
};

/// Those of `--methods`, or else the default and every method that suits the models.
std::vector<Entry> read_entries(const Arguments& arguments, Testbed& testbed, Console& console);

}  // namespace faultline::apps
