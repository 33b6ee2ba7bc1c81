// Faultline for other programs: the typed engine, and any command by its words.
#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "engine/engine.hpp"

namespace faultline {

struct Reply {
  int status = 0;    ///< The program's exit status.
  std::string json;  ///< What `--json` prints.
};

/// Runs `faultline WORDS...`. Progress, notes, warnings and errors go to `log`, if there is one.
__attribute__((visibility("default"))) Reply run(const std::vector<std::string>& words,
                                                 const std::vector<Subject>& subjects = {},
                                                 std::ostream* log = nullptr);

}  // namespace faultline
