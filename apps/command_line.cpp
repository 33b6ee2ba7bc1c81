#include "apps/command_line.hpp"

#include <fmt/format.h>

#include <set>

#include "apps/arguments.hpp"
#include "apps/commands.hpp"
#include "apps/launch.hpp"
#include "apps/presets.hpp"
#include "core/format.hpp"
#include "core/ranks.hpp"
#include "core/text.hpp"
#include "engine/engine.hpp"
#include "engine/options/option.hpp"
#include "oracle/graph/runtime.hpp"

namespace faultline::apps {

namespace {

std::string overview() {
  Table rows;
  for (const Command& command : commands()) rows.push_back({"  " + command.name, command.summary});
  return fmt::format(
      "Faultline finds realistic images on which one classifier is right and another wrong.\n\n  "
      "faultline demo\n  faultline diff {}\n\nCommands:\n{}\n`faultline COMMAND --help` explains "
      "one, and `faultline --version` names the release.\n",
      command_named("diff").examples[0], table(rows));
}

std::string usage_of(const Command& command) {
  return fmt::format("usage: faultline {} {}", command.name, command.usage);
}

std::string help_of(const Command& command, bool is_complete) {
  std::string help = command.summary + "\n\n";
  for (const std::string& example : command.examples)
    help += fmt::format("  faultline {} {}\n", command.name, example);
  help += "\n" + usage_of(command) + "\n\n";
  if (!is_complete) {
    Options everyday;
    for (const std::string& name : split(command.everyday, " "))
      everyday.push_back(*std::ranges::find(command.options, name, &Option::name));
    return help + describe("Everyday options", everyday) +
           fmt::format("\n--help-all lists {} more.\n", command.options.size() - everyday.size());
  }
  std::set<std::string> shown;
  for (const Option& first : command.options) {
    if (!shown.insert(first.group).second) continue;
    Options group = command.options;
    std::erase_if(group, [&](const Option& option) { return option.group != first.group; });
    help += describe(first.group, group) + "\n";
  }
  return help;
}

[[noreturn]] void refuse_extra_operands(const Command& command, const std::vector<Path>& operands) {
  // Only models come in lists.
  if (command.most_operands <= 2)
    throw InputError(command.name,
                     "it did not expect " + quote(operands[command.most_operands].native()),
                     usage_of(command));
  const std::size_t runs = command.usage.starts_with("RUN") ? 1 : 0;
  throw InputError(command.name,
                   fmt::format("it takes at most {} models, and is given {}",
                               command.most_operands - runs, operands.size() - runs),
                   "Share them out among several commands.");
}

Outcome dispatch(const Words& words, Console& console, const Context& own) {
  if (words[0] == "--version") {
    const auto [own, libtorch, onnxruntime] = versions();
    return {fmt::format("faultline {}\nLibTorch {}, ONNX Runtime {}\n", own, libtorch, onnxruntime),
            {{"version", own}}};
  }
  if (is_one_of(words[0], {"--help", "--help-all", "-h", "help"}))
    return {overview(), {{"help", overview()}}};

  const Command& command = command_named(words[0]);
  const Arguments arguments = parse_arguments(command, {words.begin() + 1, words.end()});
  const ProgramOptions program = arguments.as(program_table);
  if (program.json) console.use_json();
  if (program.help || program.help_all) {
    const std::string help = help_of(command, program.help_all);
    return {help, {{"help", help}}};
  }
  if (arguments.operands.size() < command.fewest_operands)
    throw InputError(command.name, "a file is missing from the command line", usage_of(command));
  if (arguments.operands.size() > command.most_operands)
    refuse_extra_operands(command, arguments.operands);

  if (std::ranges::count(command.options, "alone", &Option::name) > 0 && !program.alone)
    join_ranks(words, console);
  if (!ranks::is_first()) console.mute();
  console.start_heartbeat();
  Outcome outcome = command.run(
      arguments, {&console, program.threads, program.device == "cuda" ? Device::cuda : Device::cpu,
                  own.subjects, own.edits});
  ranks::wait_for_all();
  // A rank that writes no run has no result to go by.
  if (!ranks::is_first()) outcome.status = console.stop_requested() ? kInterrupted : kDone;
  return outcome;
}

/// The message and the exit status of the exception that is being handled.
ranks::Failure current_failure() {
  try {
    throw;
  } catch (const ranks::Failure& failure) {
    return failure;
  } catch (const InputError& error) {
    return {error.what(), kBadInput};
  } catch (const std::filesystem::filesystem_error& error) {
    return {fmt::format("{}: {}.\nCheck the path and its permissions.",
                        printable(error.path1().native()), error.code().message()),
            kBadInput};
  } catch (const std::bad_alloc&) {
    return {"out of memory.\nUse fewer images (--limit) or smaller ones.", kBadInput};
  } catch (const std::exception& error) {
    if (oracle::is_out_of_gpu_memory(error))
      return {
          "the GPU is out of memory.\nFree its memory, give a training a smaller --batch, or leave "
          "--device out.",
          kBadInput};
    return {fmt::format("internal error: {}\nPlease report this, with the command that you ran.",
                        error.what()),
            kInternalError};
  }
}

}  // namespace

int run_command_line(const Words& words, Console& console, const Context& own) {
  if (words.empty()) {
    console.message(Monitor::Level::status, overview());
    return kBadInput;
  }
  if (std::ranges::count(words, "--json") > 0) console.use_json();
  int status = kDone;
  try {
    const Outcome outcome = dispatch(words, console, own);
    console.result(outcome.text, outcome.json);
    status = outcome.status;
  } catch (const std::exception&) {
    const ranks::Failure failure = current_failure();
    console.error(failure.what());
    ranks::announce(failure);
    status = failure.status;
  }
  ranks::leave();
  return status;
}

}  // namespace faultline::apps
