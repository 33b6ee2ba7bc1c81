#pragma once

#include <cstddef>
#include <functional>

namespace faultline {

/// Sets how many cores `parallel_for` uses.
void set_thread_count(int count);
int thread_count();

/// Calls `work(i)` for each i below `count`, on all cores; inside another such loop, on those that
/// it leaves idle. The first exception is rethrown, and work that has not begun by then is dropped.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work);

/// Calls `work(first, size)` on consecutive pieces. The pieces do not depend on the core count,
/// so neither do results.
void parallel_chunks(std::size_t count, std::size_t chunk,
                     const std::function<void(std::size_t, std::size_t)>& work);

}  // namespace faultline
