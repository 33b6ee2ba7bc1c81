#include "apps/cli/arguments.hpp"

#include <fmt/ranges.h>

#include <boost/program_options.hpp>
#include <cmath>
#include <sstream>

#include "data/error.hpp"
#include "data/text.hpp"

namespace faultline::apps {
namespace {

namespace po = boost::program_options;

po::options_description to_boost(const Options& options) {
  po::options_description description(100, 60);
  for (const auto& [name, value, help, repeats] : options) {
    if (value.empty()) {
      description.add_options()(name.c_str(), help.c_str());
    } else {
      description.add_options()(name.c_str(), po::value<std::string>()->value_name(value),
                                help.c_str());
    }
  }
  return description;
}

std::optional<double> parse_duration(std::string_view text) {
  if (const auto seconds = data::parse_number(text)) return seconds;
  const std::map<char, double> units{{'h', 3600}, {'m', 60}, {'s', 1}};
  double total = 0;
  while (!text.empty()) {
    const std::size_t unit = text.find_first_of("hms");
    const auto amount = data::parse_number(text.substr(0, unit));
    if (unit == std::string_view::npos || !amount || *amount < 0) return {};
    total += *amount * units.at(text[unit]);
    text.remove_prefix(unit + (text.substr(unit).starts_with("min") ? 3 : 1));
  }
  return total;
}

}  // namespace

Options joined(const std::vector<Options>& groups) {
  Options all;
  for (const Options& group : groups) all.insert(all.end(), group.begin(), group.end());
  return all;
}

Options without(Options options, std::initializer_list<std::string_view> names) {
  std::erase_if(options,
                [&](const Option& option) { return data::is_one_of(option.long_name(), names); });
  return options;
}

std::string describe(const Options& options) {
  std::ostringstream text;
  text << to_boost(options);
  return text.str();
}

Arguments::Arguments(std::string command, const Options& options,
                     const std::vector<std::string>& words)
    : command_(std::move(command)), options_(options) {
  const po::options_description description = to_boost(options);
  // An abbreviation that works today would break when a later release adds an option.
  const int style = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
  // Boost would let a switch with an optional value take the operand that follows it.
  std::vector<std::string> rest;
  for (const std::string& word : words) {
    const std::size_t equals = word.find('=');
    const bool has_value = word.starts_with("--") && equals != std::string::npos;
    const std::string name = has_value ? word.substr(2, equals - 2) : "";
    const auto option = std::ranges::find(options, name, &Option::long_name);
    if (option == options.end() || !option->value.empty()) {
      rest.push_back(word);
    } else if (!values_.emplace(name, Value{word.substr(equals + 1), "--" + name}).second) {
      throw InputError("--" + name, "it is given twice", "Keep one of them.");
    }
  }
  try {
    for (const po::option& option :
         po::command_line_parser(rest).options(description).style(style).run().options) {
      const std::string place = "--" + option.string_key;
      if (option.string_key.empty()) {
        operands_.push_back(option.value.at(0));
        continue;
      }
      const std::string text = option.value.empty() ? "true" : option.value[0];
      const auto [value, is_first] = values_.emplace(option.string_key, Value{text, place});
      if (is_first) continue;
      if (!std::ranges::find(options, option.string_key, &Option::long_name)->repeats)
        throw InputError(place, "it is given twice", "Keep one of them.");
      value->second.later_texts.push_back(text);
    }
  } catch (const po::error& error) {
    throw InputError(command_, error.what(), fmt::format("See `faultline {} --help`.", command_));
  }
}

void Arguments::set_default(const std::string& name, const std::string& value,
                            const std::string& place) {
  values_.emplace(name, Value{value, place});
}

void Arguments::reject(const std::string& name, const std::string& expected) const {
  const Value& value = values_.at(name);
  throw InputError(value.place,
                   fmt::format("{} is not a valid value for {}", data::quote(value.text), name),
                   fmt::format("Give {}.", expected));
}

std::optional<std::string> Arguments::text(const std::string& name) const {
  if (!has(name)) return {};
  return values_.at(name).text;
}

std::vector<std::string> Arguments::texts(const std::string& name) const {
  if (!has(name)) return {};
  std::vector<std::string> all = values_.at(name).later_texts;
  all.insert(all.begin(), values_.at(name).text);
  return all;
}

bool Arguments::flag(const std::string& name) const {
  const std::string value = data::lower(text(name).value_or("false"));
  if (data::is_one_of(value, {"true", "yes", "on", "1"})) return true;
  if (!data::is_one_of(value, {"false", "no", "off", "0"})) reject(name, "true or false");
  return false;
}

Path Arguments::path(const std::string& name) const {
  std::string value = text(name).value_or("");
  if (value.empty()) {
    throw InputError(command_, fmt::format("--{} is missing", name),
                     fmt::format("See `faultline {} --help`.", command_));
  }
  return value;
}

std::string Arguments::choice(const std::string& name,
                              const std::vector<std::string>& choices) const {
  std::string value = data::lower(text(name).value_or(choices.at(0)));
  if (std::ranges::count(choices, value) == 0)
    reject(name, fmt::format("one of: {}", fmt::join(choices, ", ")));
  return value;
}

std::optional<double> Arguments::number(const std::string& name, double least, double most) const {
  if (!has(name)) return {};
  const auto value = data::parse_number(values_.at(name).text);
  if (!value || *value < least || *value > most)
    reject(name, fmt::format("a number from {} to {}", least, most));
  return value;
}

std::optional<std::int64_t> Arguments::count(const std::string& name, std::int64_t least,
                                             std::int64_t most) const {
  if (!has(name)) return {};
  const auto value = data::parse_number(values_.at(name).text);
  if (!value || *value != std::floor(*value) || *value < static_cast<double>(least) ||
      *value > static_cast<double>(most)) {
    reject(name, fmt::format("a whole number from {} to {}", least, most));
  }
  return static_cast<std::int64_t>(*value);
}

std::optional<double> Arguments::seconds(const std::string& name) const {
  if (!has(name)) return {};
  const auto value = parse_duration(data::lower(values_.at(name).text));
  if (!value || *value <= 0) reject(name, "a duration such as 90s, 5m or 1h30m");
  return value;
}

}  // namespace faultline::apps
