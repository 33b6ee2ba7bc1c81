#include <unistd.h>

#include <iostream>

#include "apps/client.hpp"
#include "apps/command_line.hpp"
#include "apps/launch.hpp"

int main(int argc, char** argv) {
  faultline::apps::own_the_process();
  if (argc > 2 && argv[1] == faultline::apps::kClientOption)
    return faultline::apps::serve_client(argv[2], {argv + 3, argv + argc});
  faultline::apps::Console console(std::cout, std::cerr, isatty(STDERR_FILENO) != 0);
  return faultline::apps::run_command_line({argv + 1, argv + argc}, console);
}
