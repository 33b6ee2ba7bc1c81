#include "apps/presets.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "data/formats/ini.hpp"
#include "data/formats/stream.hpp"
#include "engine/options/groups.hpp"
#include "engine/runs/input_files.hpp"

namespace faultline::apps {

namespace {

bool has_option(const Options& options, const std::string& name) {
  return std::ranges::count(options, name, &Option::name) > 0;
}

/// Whether it says how a generator is made, rather than for how long or from what.
bool is_generator_setting(const std::string& name) {
  TrainOptions train;
  return name == "checkpoint" ||
         has_option(joined({training_options(train.training),
                            without(tuning_options(train.tuning), {"tune-steps", "tune-time"})}),
                    name);
}

/// The option of `command` that a setting stands for, or nothing when it is for other commands.
std::optional<std::string> option_for(const Command& command, const data::IniEntry& entry) {
  std::string key = entry.key;
  std::ranges::replace(key, '_', '-');
  const auto knows = [&](const Command& other) { return has_option(other.options, key); };
  if (is_one_of(key, {"config", "help", "help-all"}) ||
      !(entry.section.empty() ? std::ranges::any_of(commands(), knows)
                              : knows(command_named(entry.section, entry.place))))
    throw InputError(entry.place, "there is no option " + quote(entry.key),
                     fmt::format("`faultline {} --help-all` lists the options.",
                                 entry.section.empty() ? command.name : entry.section));
  if (entry.section == "train" && command.name != "train") {
    // A command that trains a generator of its own follows the settings for training.
    if (has_option(command.options, "train-" + key)) return "train-" + key;
    if (has_option(command.options, "train-time") && is_generator_setting(key) && knows(command))
      return key;
    return {};
  }
  if ((entry.section.empty() || entry.section == command.name) && knows(command)) return key;
  return {};
}

}  // namespace

void apply_preset(const Command& command, const Path& preset, Arguments& arguments) {
  const std::string shipped = preset.native() + ".ini";
  const bool is_shipped = presets().contains(shipped) && !std::filesystem::is_regular_file(preset);
  std::vector<data::IniEntry> entries = data::read_ini(
      is_shipped ? data::memory_stream(shipped, presets().at(shipped)) : data::open_stream(preset));
  // The first value stands, so the command's own section goes before the general ones.
  std::ranges::stable_sort(entries, {}, [&](const data::IniEntry& entry) {
    return std::pair(entry.section != command.name, entry.section.empty());
  });
  for (const data::IniEntry& entry : entries) {
    if (const auto name = option_for(command, entry))
      arguments.values.insert({*name, {{entry.value}, entry.place}});
  }
}

Arguments parse_arguments(const Command& command, const Words& words) {
  Arguments arguments(command.name, command.options, words);
  const Path preset = arguments.as(program_table).config;
  if (preset.empty()) return arguments;
  apply_preset(command, preset, arguments);
  // The engine guards every other input, but is never told of this one.
  if (const auto output = arguments.values.find("output");
      output != arguments.values.end() && std::filesystem::is_regular_file(preset) &&
      is_same_file(preset, output->second.texts.at(0)))
    throw InputError(preset, "it is given as --config, and an input is never touched",
                     "Choose another name with -o.");
  return arguments;
}

}  // namespace faultline::apps
