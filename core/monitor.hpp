#pragma once

#include <cstdint>
#include <string>

namespace faultline {

/// How long work talks to its caller. The default is silent and never stops the work.
class Monitor {
 public:
  enum class Level : std::uint8_t {
    status,  ///< What happens next.
    note,    ///< What was assumed or changed.
    warning
  };

  virtual ~Monitor() = default;
  /// `done` runs from 0 to 1 within a stage.
  virtual void progress(const std::string& /*stage*/, double /*done*/,
                        const std::string& /*detail*/) {}
  virtual void message(Level /*level*/, const std::string& /*text*/) {}
  void say(const std::string& text) { message(Level::status, text); }
  void note(const std::string& text) { message(Level::note, text); }
  void warn(const std::string& text) { message(Level::warning, text); }
  /// From now on there is work to lose, so a program should ask for a stop rather than exit.
  virtual void enable_graceful_stop() {}
  /// When true, the work returns soon with what it has. Several threads may call it.
  [[nodiscard]] virtual bool stop_requested() const { return false; }
};

}  // namespace faultline
