#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

#include "core/monitor.hpp"

namespace faultline {

/// How long work on many images is divided and reported.
struct Pace {
  std::string stage;  ///< For progress.
  std::size_t images_per_thread = 4;
  std::optional<double> seconds;
  std::size_t fewest = 1;  ///< So many are done, however long they take.
};

/// Calls `work(first, size)` on one piece after another, until the time is up or a stop is asked
/// for. Returns how many were done. All ranks must call it, and they agree.
std::size_t in_pieces(std::size_t count, const Pace& pace, Monitor& monitor,
                      const std::function<void(std::size_t, std::size_t)>& work);

}  // namespace faultline
