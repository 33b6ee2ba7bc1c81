#include "core/pieces.hpp"

#include <algorithm>

#include "core/budget.hpp"
#include "core/parallel.hpp"
#include "core/ranks.hpp"
#include "core/text.hpp"

namespace faultline {

std::size_t in_pieces(std::size_t count, const Pace& pace, Monitor& monitor,
                      const std::function<void(std::size_t, std::size_t)>& work) {
  const Stopwatch clock;
  const Budget budget{static_cast<std::int64_t>(count), pace.seconds};
  const auto threads = static_cast<std::size_t>(ranks::greatest(thread_count()));
  std::size_t done = 0;
  for (bool is_over = count == 0; !is_over;) {
    const std::size_t size = std::min(pace.images_per_thread * threads, count - done);
    work(done, size);
    done += size;
    const double spent = budget.spent(static_cast<std::int64_t>(done), clock.seconds());
    const bool is_late = pace.seconds && ranks::as_on_first(spent >= 1);
    is_over = done == count || ((is_late || monitor.stop_requested()) && done >= pace.fewest);
    // Most such work is over in a moment, and then not worth a line.
    if (clock.seconds() > 1)
      monitor.progress(pace.stage, is_over ? 1 : std::min(0.99, spent),
                       with_commas(static_cast<std::int64_t>(done)) + " images");
  }
  return done;
}

}  // namespace faultline
