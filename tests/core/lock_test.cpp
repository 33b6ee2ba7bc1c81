#include "core/lock.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <fmt/format.h>

#include "tests/support.hpp"

namespace {

bool has_flock = true;

}  // namespace

/// Stands in for the C library's, so that a test can be on a file system without locks.
extern "C" int flock(int descriptor, int operation) noexcept {
  if (has_flock) return static_cast<int>(syscall(SYS_flock, descriptor, operation));
  errno = ENOLCK;
  return -1;
}

namespace faultline::tests {

TEST_CASE("two writers are kept apart where the file system has no locks" *
          doctest::test_suite("data")) {
  const Path run = scratch();
  const auto take = [&] { return error_of([&] { const Lock lock(run, Lock::Kind::folder); }); };
  has_flock = false;
  std::string holder;
  {
    const Lock first(run, Lock::Kind::folder);
    CHECK_HAS(take(), "another command is writing to it");
    holder = std::filesystem::read_symlink(run / ".lock.holder");
  }
  CHECK(take() == "(no error)");
  std::filesystem::create_symlink(fmt::format("{} 99999999", holder.substr(0, holder.find(' '))),
                                  run / ".lock.holder");
  CHECK_MESSAGE(take() == "(no error)", "its holder is dead");
  CHECK(std::filesystem::is_empty(run));
  has_flock = true;
}

}  // namespace faultline::tests
