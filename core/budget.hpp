#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>

namespace faultline {

class Stopwatch {
 public:
  Stopwatch() = default;
  /// One that has run for so long already.
  explicit Stopwatch(double earlier) : earlier_(earlier) {}

  [[nodiscard]] double seconds() const {
    return earlier_ +
           std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  double earlier_ = 0;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// So much of a limit on time, where there is one.
inline std::optional<double> share_of_time(std::optional<double> seconds, double share) {
  return seconds ? std::optional(share * *seconds) : std::nullopt;
}

/// How long a job may run: until either limit is reached. Only a count gives repeatable results.
struct Budget {
  std::optional<std::int64_t> count;  ///< Training steps, or queries.
  std::optional<double> seconds;

  /// The share that is used up, from 0 to 1.
  [[nodiscard]] double spent(std::int64_t done, double elapsed) const {
    const auto share = [](double used, double limit) { return limit > 0 ? used / limit : 1; };
    return std::min(
        1.0, std::max(count ? share(static_cast<double>(done), static_cast<double>(*count)) : 0,
                      seconds ? share(elapsed, *seconds) : 0));
  }
};

}  // namespace faultline
