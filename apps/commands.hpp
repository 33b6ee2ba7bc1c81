#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "apps/arguments.hpp"
#include "core/context.hpp"
#include "data/results/json.hpp"
#include "engine/options/option.hpp"

namespace faultline::apps {

enum Exit : std::uint8_t {
  kDone = 0,
  kFailed = 1,
  kBadInput = 2,
  kInconclusive = 3,
  kInternalError = 70,
  kInterrupted = 130
};

/// What a command prints, in either form, and its exit status.
struct Outcome {
  std::string text;
  Json json;
  Exit status = kDone;
};

struct Command {
  std::string name;
  std::string usage;  ///< What follows the name.
  std::string summary;
  std::size_t fewest_operands = 0;
  std::size_t most_operands = 0;
  Options options;  ///< Their fields hold the defaults, and are never set.
  Outcome (*run)(const Arguments&, const Context&) = nullptr;
  std::string everyday;  ///< The names of the options that `--help` shows.
  Words examples;        ///< What follows the name.
};

const std::vector<Command>& commands();
/// Throws when there is none. `place` is for the message.
const Command& command_named(const std::string& name, const std::string& place = "usage");

/// The options that are the program's, and not the engine's.
struct ProgramOptions {
  std::optional<int> threads;
  std::string device = "cpu";
  Path config;
  bool json = false;
  bool alone = false;
  bool help = false;
  bool help_all = false;
};

Options program_table(ProgramOptions& options);

}  // namespace faultline::apps
