#include "apps/cli/console.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ostream>

#include "data/ranks.hpp"

namespace faultline::apps {
namespace {

/// File and class names must not steer the terminal.
std::string printable(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return (c < ' ' && c != '\n') || c == 127; }, '?');
  return text;
}

}  // namespace

bool Console::stop_requested() const { return data::ranks::is_stopping(); }

void Console::mute() {
  static std::ostream nowhere(nullptr);
  out_ = err_ = &nowhere;
}

void Console::end_progress_line() {
  if (std::exchange(line_open_, false)) *err_ << '\n';
}

void Console::result(const std::string& text, const Json& json) {
  end_progress_line();
  *out_ << (json_ ? to_text(json) : printable(text)) << std::flush;
}

void Console::error(const std::string& message) {
  say("faultline: " + message);
  result("", {{"error", message}});
}

void Console::say(const std::string& text) {
  end_progress_line();
  *err_ << printable(text) << '\n' << std::flush;
}

void Console::note(const std::string& text) {
  if (std::ranges::count(notes_, text) == 0) say("note: " + notes_.emplace_back(text));
}

void Console::warn(const std::string& text) {
  if (std::ranges::count(warnings_, text) == 0) say("warning: " + warnings_.emplace_back(text));
}

void Console::progress(const std::string& stage, double done, const std::string& detail) {
  if (stage != stage_) {
    end_progress_line();
    stage_ = stage;
    stage_clock_ = since_shown_ = {};
  }
  if (done < 1 && since_shown_.seconds() < (terminal_ ? 0.2 : 5)) return;
  since_shown_ = {};
  const double elapsed = stage_clock_.seconds();
  const std::string time = done >= 1
                               ? "took " + duration(elapsed)
                               : duration(elapsed * (1 - done) / std::max(done, 1e-9)) + " left";
  const std::string line = fmt::format("{}: {:3.0f}%, {} ({})", stage, 100 * done, time, detail);
  *err_ << (terminal_ ? "\r" + line + "\x1b[K" : line + "\n") << std::flush;
  line_open_ = terminal_;
}

}  // namespace faultline::apps
