#include "apps/console.hpp"

#include <fmt/format.h>

#include <ostream>
#include <utility>

#include "apps/launch.hpp"
#include "core/ranks.hpp"
#include "engine/report/format.hpp"

namespace faultline::apps {
namespace {

/// File and class names must not steer the terminal.
std::string printable(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return (c < ' ' && c != '\n') || c == 127; }, '?');
  return text;
}

}  // namespace

bool Console::stop_requested() const { return ranks::is_stopping(); }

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

void Console::error(const std::string& text) {
  message(Level::status, "faultline: " + text);
  result("", {{"error", text}});
}

void Console::message(Level level, const std::string& text) {
  end_progress_line();
  *err_ << (level == Level::note      ? "note: "
            : level == Level::warning ? "warning: "
                                      : "")
        << printable(text) << '\n'
        << std::flush;
}

void Console::work_begins() { catch_interrupts(); }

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
