#include "core/parallel.hpp"

#include <atomic>
#include <stdexcept>
#include <thread>

#include "tests/support.hpp"

namespace faultline::tests {

TEST_SUITE_BEGIN("core");

TEST_CASE("a thread that an outer loop leaves idle helps with an inner one") {
  const int threads = thread_count();
  set_thread_count(2);
  std::vector<std::atomic<int>> calls(2000);
  std::atomic<bool> was_helped = false;
  parallel_for(2, [&](std::size_t outer) {
    const std::thread::id own = std::this_thread::get_id();
    parallel_for(outer * calls.size(), [&](std::size_t inner) {
      ++calls[inner];
      if (std::this_thread::get_id() != own) was_helped = true;
      if (!was_helped) std::this_thread::sleep_for(std::chrono::milliseconds(2));
    });
  });
  CHECK(was_helped);
  CHECK(std::ranges::all_of(calls, [](const std::atomic<int>& count) { return count == 1; }));

  const auto fail_late = [](std::size_t outer) {
    parallel_for(outer * 100'000, [](std::size_t inner) {
      if (inner == 99'000) throw std::out_of_range("inner");
    });
  };
  CHECK_THROWS_AS(parallel_for(2, fail_late), std::out_of_range);
  set_thread_count(threads);
}

TEST_SUITE_END();

}  // namespace faultline::tests
