#pragma once

#include <string>
#include <vector>

#include "apps/cli/console.hpp"
#include "data/files.hpp"

namespace faultline::tests {

struct Reply {
  int status = 0;
  std::string out;
  std::string err;

  [[nodiscard]] apps::Json json() const { return apps::Json::parse(out); }
};

using Words = std::vector<std::string>;

Words with(Words words, const Words& more);

/// Runs a program. Once its standard error holds `interrupt_at`, it gets Ctrl-C.
Reply run_program(const Words& words, const std::string& interrupt_at = "");
Reply faultline(Words words, const std::string& interrupt_at = "");

/// The JSON of a command that must succeed.
apps::Json succeeded(Words words);
/// The message of a command that must exit with 2.
std::string refusal(const Words& words);

/// `diff` on the shipped examples, into `run`, with more words.
Words example_diff(const Path& run, const Words& more);
Words example_fuzz(const Path& run, const Words& more);

}  // namespace faultline::tests
