#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "apps/cli/format.hpp"
#include "apps/cli/json.hpp"
#include "data/budget.hpp"

namespace faultline::apps {

/// Where a command talks: results to `out`; progress, notes and warnings to `err`.
class Console final : public data::Monitor {
 public:
  /// On a terminal, progress rewrites one line.
  Console(std::ostream& out, std::ostream& err, bool terminal)
      : out_(&out), err_(&err), terminal_(terminal) {}

  /// From now on nothing is printed.
  void mute();
  void use_json() { json_ = true; }
  /// Prints one of the two, as `--json` asks.
  void result(const std::string& text, const Json& json);
  void error(const std::string& message);
  /// What was assumed or changed. Notes and warnings are kept for reports, each once.
  void note(const std::string& text);
  void warn(const std::string& text);
  void say(const std::string& text);
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

  void progress(const std::string& stage, double done, const std::string& detail) override;
  [[nodiscard]] bool stop_requested() const override;

 private:
  void end_progress_line();

  std::ostream* out_;
  std::ostream* err_;
  bool terminal_;
  bool json_ = false;
  bool line_open_ = false;
  std::vector<std::string> notes_;
  std::vector<std::string> warnings_;
  std::string stage_;
  data::Stopwatch stage_clock_;
  data::Stopwatch since_shown_;
};

}  // namespace faultline::apps
