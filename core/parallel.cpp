#include "core/parallel.hpp"

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <exception>

namespace faultline {
namespace {

/// The threads of this thread's outermost loop that have run out of work; null outside one.
thread_local const std::atomic<int>* idle_threads = nullptr;

}  // namespace

// OpenMP, because LibTorch uses it too: two pools would fight over the cores.
void set_thread_count(int count) { omp_set_num_threads(count); }
int thread_count() { return omp_get_max_threads(); }

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work) {
  std::size_t first = 0;
  const auto must_work_alone = [&] {
    return idle_threads != nullptr ? *idle_threads == 0 : omp_in_parallel() != 0;
  };
  while (first < count && (first + 1 == count || must_work_alone())) work(first++);
  if (first == count) return;

  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  const auto attempt = [&](std::size_t i) {
    try {
      if (!failed) work(i);
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };
  if (idle_threads != nullptr) {
    // The idle threads take these tasks at the barrier below.
    const std::size_t tasks = std::min<std::size_t>(count - first, 8UL * omp_get_num_threads());
#pragma omp taskloop num_tasks(tasks) default(shared)
    for (std::size_t i = first; i < count; ++i) attempt(i);
  } else {
    std::atomic<int> idle = 0;
#pragma omp parallel
    {
      idle_threads = &idle;
#pragma omp for schedule(dynamic) nowait
      for (std::size_t i = first; i < count; ++i) attempt(i);
      ++idle;
#pragma omp barrier
      idle_threads = nullptr;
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
