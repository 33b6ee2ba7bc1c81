#include <cstdint>
#include <cstdlib>

#include "tests/fuzz/targets.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  static const char* const name = std::getenv("FUZZ_TARGET");
  static const auto& parse = faultline::tests::fuzz_targets().at(name != nullptr ? name : "");
  parse({bytes, bytes + size});
  return 0;
}
