#include <malloc.h>
#include <unistd.h>

#include <iostream>

#include "apps/command.hpp"

int main(int argc, char** argv) {
  // Each batch frees and allocates the same large blocks; giving them back costs page faults.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  faultline::apps::Console console(std::cout, std::cerr, isatty(STDERR_FILENO) != 0);
  return faultline::apps::run_command_line({argv + 1, argv + argc}, console);
}
