#pragma once

#include <nlohmann/json.hpp>

#include <iosfwd>
#include <string>
#include <vector>

#include "data/budget.hpp"

namespace faultline::apps {

using Json = nlohmann::ordered_json;

/// Indented. Bytes that are not UTF-8, as in some file names, are replaced.
std::string to_text(const Json& json);

/// Such as "97.40%".
std::string percent(double share, int decimals = 2);
/// Such as "45 s" or "3 min 20 s".
std::string duration(double seconds);
/// Rows in aligned columns. The first row is the heading.
std::string table(const std::vector<std::vector<std::string>>& rows);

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
