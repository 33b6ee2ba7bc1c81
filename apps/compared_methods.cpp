#include "apps/compared_methods.hpp"

#include <fmt/ranges.h>

#include "apps/commands.hpp"
#include "apps/presets.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "engine/options/groups.hpp"
#include "engine/options/tables.hpp"
#include "search/methods.hpp"

namespace faultline::apps {

namespace {

/// The data, the budget and the referee are the same for all, so an entry cannot set them.
void require_own_option(const std::string& key, const std::string& entry) {
  MethodOptions method;
  Words keys;
  for (const Option& option : method_options(method)) keys.push_back(option.name);
  if (std::ranges::count(keys, key) == 0)
    throw InputError("--methods " + entry, "a method cannot set " + quote(key),
                     fmt::format("It can set: {}.", fmt::join(keys, ", ")));
}

void note_unused_settings(const Arguments& shared, const Arguments& own, const std::string& name,
                          Monitor& monitor) {
  SearchOptions search;
  for (const Option& option : joined({data_options(search.data),
                                      referee_options(search.referee),
                                      {{"queries"}, {"time"}, {"generator"}}})) {
    if (own.values.contains(option.name) && !shared.values.contains(option.name))
      monitor.message(
          Monitor::Level::note,
          fmt::format("All methods share one {}, so that of {} is not used.", option.name, name));
  }
}

ComparedMethod compared_method(const std::string& text, const Arguments& shared, Monitor& monitor) {
  const std::size_t models = shared.operands.size();
  const bool is_preset = extension_of(text) == ".ini";
  const std::string name = is_preset ? Path(text).filename().native() : text;
  const Words parts = is_preset || text.starts_with(':') ? Words{text} : split(text, ":");
  Arguments own = shared;
  if (is_preset) {
    apply_preset(command_named(models == 1 ? "fuzz" : "diff"), text, own);
    note_unused_settings(shared, own, name, monitor);
  } else if (parts[0] != "default") {
    own.values["method"] = {{parts[0]}, "--methods"};
  }

  SearchOptions options = own.as(models == 1 ? fuzz_table : diff_table);
  // The shared options for fuzzers are no mistake for the other methods.
  if (options.method.name.empty() ||
      search::method_named(lower(options.method.name), models).source != search::Source::seeds)
    options.method.fuzzer = {};
  own.values.clear();
  for (const std::string& part : std::span(parts).subspan(1)) {
    const std::size_t sign = part.find('=');
    const std::string key = sign == std::string::npos ? "variant" : part.substr(0, sign);
    require_own_option(key, text);
    own.values[key] = {{part.substr(sign + 1)}, "--methods " + text};
  }
  own.store(method_options(options.method));
  return {name, options.method, options.training};
}

}  // namespace

Options methods_table(Words& lists) {
  return grouped("Comparison",
                 {{"methods", &lists, "LIST",
                   "Such as default,deepxplore:light,pgd:epsilon=0.1,my.ini (all that suit)."}});
}

std::vector<ComparedMethod> compared_methods(const Arguments& shared, Monitor& monitor) {
  std::vector<ComparedMethod> methods;
  for (const std::string& list : shared.as(methods_table)) {
    for (const std::string& text : split(list, ","))
      methods.push_back(compared_method(text, shared, monitor));
  }
  return methods;
}

}  // namespace faultline::apps
