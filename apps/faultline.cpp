#include "apps/faultline.hpp"

#include <sstream>

#include "apps/command_line.hpp"

namespace faultline {

Reply run(const std::vector<std::string>& words, const std::vector<Subject>& subjects,
          std::ostream* log) {
  std::ostringstream out;
  std::ostream nowhere(nullptr);
  apps::Console console(out, log != nullptr ? *log : nowhere, false);
  console.use_json();
  const int status = apps::run_command_line(words, console, {.subjects = subjects});
  return {status, out.str()};
}

}  // namespace faultline
