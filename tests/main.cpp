#define DOCTEST_CONFIG_IMPLEMENT
#include "tests/support.hpp"

int main(int argc, char** argv) {
  constexpr int kSkipped = 77;
  const int status = doctest::Context(argc, argv).run();
  return status == 0 && faultline::tests::anything_skipped() ? kSkipped : status;
}
