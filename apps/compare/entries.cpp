#include "apps/compare/entries.hpp"

#include <fmt/ranges.h>

#include <set>

#include "apps/cli/command.hpp"
#include "apps/runs/search_plan.hpp"
#include "data/error.hpp"
#include "data/text.hpp"

namespace faultline::apps {
namespace {

constexpr const char* kDefault = "default";

/// The data, the budget and the referee are the same for all, so an entry cannot set them.
void require_own_option(const std::string& key, const std::string& entry) {
  std::vector<std::string> keys{"population", "pose", "black-box", "tune-steps", "tune-time"};
  for (const Option& option : joined({fuzzer_options(), tuning_options()}))
    keys.push_back(option.name);
  if (std::ranges::count(keys, key) == 0) {
    throw InputError("--methods " + entry, "a method cannot set " + data::quote(key),
                     fmt::format("It can set: {}.", fmt::join(keys, ", ")));
  }
}

Entry entry_for(const std::string& text, const Arguments& shared, Console& console) {
  const std::size_t models = shared.operands().size();
  Entry entry{text, shared};
  Arguments& own = entry.arguments;
  std::vector<std::string> parts = data::split(text, ":");
  if (data::extension_of(text) == ".ini") {
    apply_preset(models == 1 ? fuzz_command() : diff_command(), text, own);
    entry.name = Path(text).filename();
    parts.resize(1);
    for (const Option& option :
         joined({data_options(), referee_options(), {{"queries"}, {"time"}, {"generator"}}})) {
      if (shared.has(option.name) || !own.has(option.name)) continue;
      console.note(fmt::format("All methods share one {}, so that of {} is not used.", option.name,
                               entry.name));
      own.erase(option.name);
    }
  } else if (parts.empty() || parts[0] != kDefault) {
    own.set("method", parts.empty() ? text : parts[0]);
  }
  const search::MethodEntry& method =
      search::method_named(data::lower(own.text("method").value_or("nsga2")), models);
  for (const Option& option : without(fuzzer_options(), {"variant"})) {
    if (method.source != search::Source::seeds) own.erase(option.name);
  }
  for (const std::string& part : std::span(parts).subspan(1)) {
    const std::size_t sign = part.find('=');
    const std::string key = sign == std::string::npos ? "variant" : part.substr(0, sign);
    require_own_option(key, text);
    own.set(key, part.substr(sign + 1));
  }
  return entry;
}

std::vector<std::string> suitable_methods(const Arguments& arguments, Testbed& testbed,
                                          Console& console) {
  const std::size_t models = arguments.operands().size();
  bool white_box = !arguments.flag("black-box");
  try {
    if (white_box) testbed.graphs("");
  } catch (const InputError&) {
    white_box = false;
  }
  const bool can_draw = testbed.can_draw();
  std::vector<std::string> names;
  std::vector<std::string> left_out;
  for (const std::string& name : search::method_names(models)) {
    const search::MethodEntry& method = search::method_named(name, models);
    const bool suits = (white_box || method.needs.empty()) &&
                       (name != "fuzzgan" || (white_box && !testbed.draws_with_foreign())) &&
                       (can_draw || !method.needs_generator()) &&
                       (name != "anchored" || arguments.text("pose") != "none");
    (suits ? names : left_out).push_back(name);
  }
  if (!left_out.empty()) {
    console.note(fmt::format("Left out, for want of gradients, neurons, poses or a generator: {}.",
                             fmt::join(left_out, ", ")));
  }
  return names;
}

}  // namespace

std::string Entry::folder_name() const {
  std::string safe = name;
  std::ranges::replace_if(
      safe, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-' && c != '.'; }, '_');
  return safe;
}

std::vector<Entry> read_entries(const Arguments& arguments, Testbed& testbed, Console& console) {
  std::vector<std::string> texts;
  for (const std::string& list : arguments.texts("methods"))
    std::ranges::copy(data::split(list, ","), std::back_inserter(texts));
  if (texts.empty()) texts = suitable_methods(arguments, testbed, console);
  std::vector<Entry> entries;
  std::set<std::string> folders;
  for (const std::string& text : texts) {
    if (!folders.insert(entries.emplace_back(entry_for(text, arguments, console)).folder_name())
             .second)
      throw InputError("--methods", data::quote(entries.back().name) + " is given twice",
                       "Keep one of them, or give the presets different file names.");
  }
  return entries;
}

}  // namespace faultline::apps
