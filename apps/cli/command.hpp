#pragma once

#include <string>
#include <vector>

#include "apps/cli/arguments.hpp"
#include "apps/cli/console.hpp"
#include "apps/cli/launch.hpp"

namespace faultline::apps {

enum Exit : std::uint8_t {
  kDone = 0,
  kFailed = 1,
  kBadInput = 2,
  kInconclusive = 3,
  kInternalError = 70,
  kInterrupted = 130
};

struct Command {
  std::string name;
  std::string usage;  ///< What follows the name.
  std::string summary;
  std::size_t fewest_operands = 0;
  std::size_t most_operands = 0;
  Options options;
  Exit (*run)(const Arguments&, Console&) = nullptr;
  std::vector<std::string> examples;  ///< What follows the name.
};

Command check_command();
Command compare_command();
Command coverage_command();
Command demo_command();
Command diff_command();
Command export_command();
Command fit_command();
Command fuzz_command();
Command gate_command();
Command judge_command();
Command predict_command();
Command replay_command();
Command retrain_command();
Command review_command();
Command sample_command();
Command score_command();
Command seeds_command();
Command select_command();
Command train_command();

const std::vector<Command>& commands();

/// Fills in the options that have no value yet from a preset file.
void apply_preset(const Command& command, const Path& preset, Arguments& arguments);

/// Parses a command's words, and fills in what its `--config` file says.
Arguments parse_arguments(const Command& command, const std::vector<std::string>& words);

/// Runs `faultline WORDS...`, and returns the exit status.
int run_command_line(const std::vector<std::string>& words, Console& console);

std::string version();

}  // namespace faultline::apps
