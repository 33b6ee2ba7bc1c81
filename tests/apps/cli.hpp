#pragma once

#include <csignal>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "data/results/json.hpp"

namespace faultline::tests {

struct Reply {
  int status = 0;
  std::string out;
  std::string err;

  [[nodiscard]] Json json() const { return Json::parse(out); }
};

using Words = std::vector<std::string>;

Words with(Words words, const Words& more);

/// A running program, which is killed at the latest when this goes.
class Process {
 public:
  explicit Process(const Words& words);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() {
    send(SIGKILL);
    has_ended(0);
  }

  /// False when it ended before the condition held.
  bool runs_until(const std::function<bool()>& condition);
  bool runs_until_it_says(const std::string& text);
  void send(int signal) const;
  Reply finish();
  [[nodiscard]] pid_t id() const { return id_; }

 private:
  bool has_ended(int options);

  Path folder_;
  pid_t id_ = 0;
  std::optional<int> status_;
};

/// Runs a program. Once its standard error holds `interrupt_at`, it gets Ctrl-C.
Reply run_program(const Words& words, const std::string& interrupt_at = "");
Reply faultline(Words words, const std::string& interrupt_at = "");

/// The JSON of a command that must succeed.
Json succeeded(Words words);
/// The message of a command that must exit with 2.
std::string refusal(const Words& words);

/// A gate's check, whose verdict is "absent" where it has none of that name.
Json check_named(const Reply& reply, const std::string& name);

/// `diff` on the shipped examples, into `run`, with more words.
Words example_diff(const Path& run, const Words& more);
Words example_fuzz(const Path& run, const Words& more);
/// One finished run on the examples.
const Path& example_run();
/// A copy of it that a test may change.
Path copied_run();
Json summary_in(const Path& run);
/// Saves answers that confirm so many of a run's first findings, and reject so many after them.
Path review_answers(const Path& run, std::size_t confirmed, std::size_t rejected);
/// Some of the examples' images, as a training and a test split.
const Path& split_data();
Words example_retrain(const Path& model, const Path& run, const Words& more);

/// A run's summary, once it is checked that its findings match it and hold no near duplicates.
Json sound_summary(const Path& run);

}  // namespace faultline::tests
