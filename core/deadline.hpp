#pragma once

#include <optional>
#include <string>

#include "core/budget.hpp"
#include "core/monitor.hpp"

namespace faultline {

/// Passes everything on to another monitor, and also asks for a stop once its time is up.
class Deadline final : public Monitor {
 public:
  /// Keeps a reference to the monitor.
  Deadline(std::optional<double> seconds, Monitor& monitor)
      : seconds_(seconds), monitor_(monitor) {}

  [[nodiscard]] bool has_passed() const { return seconds_ && clock_.seconds() >= *seconds_; }
  [[nodiscard]] bool stop_requested() const override {
    return has_passed() || monitor_.stop_requested();
  }
  void progress(const std::string& stage, double done, const std::string& detail) override {
    monitor_.progress(stage, done, detail);
  }
  void message(Level level, const std::string& text) override { monitor_.message(level, text); }

 private:
  Stopwatch clock_;
  std::optional<double> seconds_;
  Monitor& monitor_;
};

}  // namespace faultline
