#pragma once

#include <functional>

#include "core/parallel.hpp"
#include "oracle/graph/runtime.hpp"

namespace faultline::gan {

/// The order of LibTorch's sums depends on its thread count. While this lives, that count is 1.
class SingleThreadedTorch {
 public:
  SingleThreadedTorch() { oracle::use_threads(1); }
  ~SingleThreadedTorch() { oracle::use_threads(threads_); }
  SingleThreadedTorch(const SingleThreadedTorch&) = delete;
  SingleThreadedTorch& operator=(const SingleThreadedTorch&) = delete;

  /// `parallel_for` on all the threads that there were.
  void in_parallel(std::size_t count, const std::function<void(std::size_t)>& work) const {
    set_thread_count(threads_);
    parallel_for(count, [&](std::size_t i) {
      oracle::use_threads(1);  // Each thread has its own count.
      work(i);
    });
    set_thread_count(1);
  }

 private:
  int threads_ = thread_count();
};

}  // namespace faultline::gan
