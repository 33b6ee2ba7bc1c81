#pragma once

#include <iosfwd>
#include <string>

#include <mutex>
#include <thread>

#include "core/budget.hpp"
#include "core/monitor.hpp"
#include "data/results/json.hpp"

namespace faultline::apps {

/// Where a command talks: results to `out`; progress, notes and warnings to `err`.
class Console final : public Monitor {
 public:
  /// On a terminal, progress rewrites one line.
  Console(std::ostream& out, std::ostream& err, bool terminal)
      : out_(&out), err_(&err), terminal_(terminal) {}

  /// From now on nothing is printed.
  void mute();
  /// From now on, it says that work goes on whenever it has been silent for a few seconds.
  void start_heartbeat();
  void use_json() { json_ = true; }
  /// Prints one of the two, as `--json` asks.
  void result(const std::string& text, const Json& json);
  void error(const std::string& text);
  void message(Level level, const std::string& text) override;
  void enable_graceful_stop() override;
  void progress(const std::string& stage, double done, const std::string& detail) override;
  [[nodiscard]] bool stop_requested() const override;

 private:
  void end_progress_line();
  void show_progress(const std::string& line);

  std::ostream* out_;
  std::ostream* err_;
  bool terminal_;
  bool json_ = false;
  bool line_open_ = false;
  std::string stage_;
  bool is_stage_done_ = false;
  Stopwatch stage_clock_;
  Stopwatch since_shown_;
  Stopwatch clock_;
  Stopwatch silence_;
  std::recursive_mutex mutex_;
  std::jthread heartbeat_;
};

}  // namespace faultline::apps
