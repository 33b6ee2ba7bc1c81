#include "apps/cli/command.hpp"

#include <algorithm>

#include "apps/cli/presets.hpp"
#include "apps/options/training.hpp"
#include "data/error.hpp"
#include "data/formats/ini.hpp"
#include "data/ranks.hpp"
#include "data/text.hpp"
#include "oracle/graph/runtime.hpp"
#include "oracle/graph/session.hpp"

namespace faultline::apps {
namespace {

Options options_of(const Command& command) {
  return joined({command.options,
                 {{"seed", "N", "Seed of all random choices (0)."},
                  {"threads", "N", "Cores to use (all)."},
                  {"device", "NAME", "Where to compute: cpu or cuda (cpu)."},
                  {"config", "FILE.ini",
                   "Read options from a file, or a preset such as cifar10; the command line wins."},
                  {"json", "", "Print one JSON object on standard output, and nothing else."},
                  {"help,h", "", "Show this help."}}});
}

bool lists(const Options& options, const std::string& name) {
  return std::ranges::any_of(options,
                             [&](const Option& option) { return option.long_name() == name; });
}

const Command& command_named(const std::string& name, const std::string& place) {
  const auto found = std::ranges::find(commands(), name, &Command::name);
  if (found == commands().end()) {
    throw InputError(place, "there is no command " + data::quote(name),
                     "`faultline --help` lists them.");
  }
  return *found;
}

/// The option of `command` that a setting stands for, or nothing when it is for other commands.
std::optional<std::string> option_for(const Command& command, const data::IniEntry& entry) {
  std::string key = entry.key;
  std::ranges::replace(key, '_', '-');
  const auto knows = [&](const Command& other) { return lists(options_of(other), key); };
  if (key == "config" || key == "help" ||
      !(entry.section.empty() ? std::ranges::any_of(commands(), knows)
                              : knows(command_named(entry.section, entry.place)))) {
    throw InputError(entry.place, "there is no option " + data::quote(entry.key),
                     fmt::format("`faultline {} --help` lists the options.",
                                 entry.section.empty() ? command.name : entry.section));
  }
  if (entry.section == "train" && command.name != "train") {
    // A command that trains a generator of its own follows the settings for training.
    if (lists(command.options, "train-" + key)) return "train-" + key;
    if (lists(command.options, "train-time") &&
        lists(joined({training_options(), tuning_options()}), key) && knows(command))
      return key;
    return {};
  }
  if ((entry.section.empty() || entry.section == command.name) && knows(command)) return key;
  return {};
}

std::string overview() {
  Table rows;
  for (const Command& command : commands()) rows.push_back({"  " + command.name, command.summary});
  return "Faultline finds realistic images on which one classifier is right and another wrong.\n\n"
         "usage: faultline COMMAND [options]\n\n" +
         table(rows) +
         "\n`faultline COMMAND --help` shows a command's options and examples, and `faultline "
         "--version` the release.\n\nExamples:\n  faultline demo\n  faultline diff " +
         diff_command().examples.at(0) + "\n";
}

Exit dispatch(const std::vector<std::string>& words, Console& console) {
  if (words.empty()) {
    console.say(overview());
    return kBadInput;
  }
  const auto show = [&](const std::string& key, const std::string& text, const std::string& value) {
    console.result(text, {{key, value}});
    return kDone;
  };
  if (words[0] == "--version") {
    return show("version",
                fmt::format("faultline {}\nLibTorch {}, ONNX Runtime {}\n", version(),
                            oracle::torch_version(), oracle::Session::runtime_version()),
                version());
  }
  if (data::is_one_of(words[0], {"--help", "-h", "help"}))
    return show("help", overview(), overview());
  const Command& command = command_named(words[0], "usage");
  const Arguments arguments = parse_arguments(command, {words.begin() + 1, words.end()});
  const std::string usage = fmt::format("usage: faultline {} {}", command.name, command.usage);
  if (arguments.flag("json")) console.use_json();
  if (arguments.flag("help")) {
    std::string help = fmt::format("{}\n\n{}\n\n{}\nExamples:\n", usage, command.summary,
                                   describe(options_of(command)));
    for (const std::string& example : command.examples)
      help += fmt::format("  faultline {} {}\n", command.name, example);
    return show("help", help, help);
  }
  const std::size_t operands = arguments.operands().size();
  if (operands < command.fewest_operands || operands > command.most_operands) {
    throw InputError(
        command.name,
        operands < command.fewest_operands
            ? "a file is missing from the command line"
            : "it did not expect " + data::quote(arguments.operands()[command.most_operands]),
        usage);
  }
  if (lists(command.options, "alone") && !arguments.flag("alone")) join_ranks(words, console);
  if (!data::ranks::is_first()) console.mute();
  choose_processors(arguments);
  if (const std::string blas = oracle::slow_blas_in_use(); !blas.empty()) {
    console.warn(fmt::format("LibTorch is using the slow BLAS {}. Link LibTorch before it.", blas));
  }
  const Exit status = command.run(arguments, console);
  data::ranks::wait_for_all();
  return status;
}

/// The message and the exit status of the exception that is being handled.
data::ranks::Failure current_failure() {
  try {
    throw;
  } catch (const data::ranks::Failure& failure) {
    return failure;
  } catch (const InputError& error) {
    return {error.what(), kBadInput};
  } catch (const std::filesystem::filesystem_error& error) {
    return {fmt::format("{}: {}.\nCheck the path and its permissions.", error.path1().native(),
                        error.code().message()),
            kBadInput};
  } catch (const std::bad_alloc&) {
    return {"out of memory.\nUse fewer images (--limit) or smaller ones.", kBadInput};
  } catch (const std::exception& error) {
    return {fmt::format("internal error: {}\nPlease report this, with the command that you ran.",
                        error.what()),
            kInternalError};
  }
}

}  // namespace

const std::vector<Command>& commands() {
  static const std::vector<Command> all{
      diff_command(),   fuzz_command(),   gate_command(),     check_command(),  replay_command(),
      export_command(), review_command(), retrain_command(),  select_command(), compare_command(),
      judge_command(),  score_command(),  coverage_command(), seeds_command(),  predict_command(),
      train_command(),  sample_command(), fit_command(),      demo_command()};
  return all;
}

void apply_preset(const Command& command, const Path& preset, Arguments& arguments) {
  const bool is_shipped = presets().contains(preset) && !std::filesystem::is_regular_file(preset);
  std::vector<data::IniEntry> entries = data::read_ini(
      is_shipped ? data::memory_stream(preset.native() + ".ini", presets().at(preset))
                 : data::open_stream(preset));
  // The first value stands, so the command's own section goes before the general ones.
  std::ranges::stable_sort(entries, {}, [&](const data::IniEntry& entry) {
    return std::pair(entry.section != command.name, entry.section.empty());
  });
  for (const data::IniEntry& entry : entries) {
    if (const auto name = option_for(command, entry))
      arguments.set_default(*name, entry.value, entry.place);
  }
}

Arguments parse_arguments(const Command& command, const std::vector<std::string>& words) {
  Arguments arguments(command.name, options_of(command), words);
  if (arguments.has("config")) apply_preset(command, arguments.path("config"), arguments);
  return arguments;
}

int run_command_line(const std::vector<std::string>& words, Console& console) {
  if (std::ranges::count(words, "--json") > 0) console.use_json();
  int status = kDone;
  try {
    status = dispatch(words, console);
  } catch (const std::exception&) {
    const data::ranks::Failure failure = current_failure();
    console.error(failure.what());
    data::ranks::announce(failure);
    status = failure.status;
  }
  data::ranks::leave();
  return status;
}

std::string version() { return FAULTLINE_VERSION; }

}  // namespace faultline::apps
