#include "core/parallel.hpp"

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <exception>

namespace faultline {

// OpenMP, because LibTorch uses it too: two pools would fight over the cores.
void set_thread_count(int count) { omp_set_num_threads(count); }
int thread_count() { return omp_get_max_threads(); }

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work) {
  if (count <= 1 || omp_in_parallel() != 0) {
    for (std::size_t i = 0; i < count; ++i) work(i);
    return;
  }
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
#pragma omp parallel for schedule(dynamic)
  for (std::size_t i = 0; i < count; ++i) {
    try {
      if (!failed) work(i);
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

void parallel_chunks(std::size_t count, std::size_t chunk,
                     const std::function<void(std::size_t, std::size_t)>& work) {
  parallel_for((count + chunk - 1) / chunk,
               [&](std::size_t i) { work(i * chunk, std::min(chunk, count - i * chunk)); });
}

}  // namespace faultline
