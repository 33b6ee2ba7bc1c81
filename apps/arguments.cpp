#include "apps/arguments.hpp"

#include <fmt/ranges.h>
#include <boost/program_options.hpp>

#include <cmath>
#include <sstream>
#include <variant>

#include "core/text.hpp"

namespace faultline::apps {

namespace {

namespace po = boost::program_options;

std::string help_of(const Option& option) {
  std::string help = option.help;
  if (!option.choices.empty()) help += fmt::format(" One of: {}.", fmt::join(option.choices, ", "));
  if (!option.text().empty())
    help.insert(help.size() - 1,
                fmt::format(" ({}{})", option.text(), option.is_duration() ? "s" : ""));
  return option.repeats() ? help + " It may be repeated." : help;
}

po::options_description to_boost(const std::string& heading, const Options& options) {
  const std::map<std::string, std::string> letters{
      {"output", ",o"}, {"count", ",n"}, {"help", ",h"}};
  po::options_description description(heading, 100, 60);
  for (const Option& option : options) {
    const std::string name =
        option.name + (letters.contains(option.name) ? letters.at(option.name) : "");
    if (option.value.empty()) {
      description.add_options()(name.c_str(), option.help.c_str());
    } else {
      description.add_options()(name.c_str(), po::value<std::string>()->value_name(option.value),
                                help_of(option).c_str());
    }
  }
  return description;
}

/// Such as "90s", "5m" or "1h30m". A bare number is seconds.
std::optional<double> parse_duration(std::string_view text) {
  if (const auto seconds = parse_number(text)) return seconds;
  const std::map<char, double> units{{'h', 3600}, {'m', 60}, {'s', 1}};
  double total = 0;
  while (!text.empty()) {
    const std::size_t unit = text.find_first_of("hms");
    const auto amount = parse_number(text.substr(0, unit));
    if (unit == std::string_view::npos || !amount || *amount < 0) return {};
    total += *amount * units.at(text[unit]);
    text.remove_prefix(unit + (text.substr(unit).starts_with("min") ? 3 : 1));
  }
  return total;
}

/// Sets a field from one text. False when the text is not of the field's type.
struct Parser {
  template <class Number>
    requires std::is_arithmetic_v<Number>
  bool operator()(Number* field) const {
    const std::optional<double> number =
        option.is_duration() ? parse_duration(lower(text)) : parse_number(text);
    if (!number || std::abs(*number) >= static_cast<double>(std::numeric_limits<Number>::max()))
      return false;
    *field = static_cast<Number>(*number);
    return static_cast<double>(*field) == *number;
  }

  bool operator()(bool* field) const {
    *field = is_one_of(lower(text), {"true", "yes", "on", "1"});
    return *field || is_one_of(lower(text), {"false", "no", "off", "0"});
  }

  bool operator()(std::string* field) const {
    *field = option.choices.empty() ? text : lower(text);
    return true;
  }

  bool operator()(Path* field) const {
    *field = text;
    return true;
  }

  bool operator()(Amount* field) const {
    field->is_percent = text.ends_with('%');
    return Parser{option, text.substr(0, text.size() - (field->is_percent ? 1 : 0))}(&field->value);
  }

  template <class Item>
  bool operator()(std::optional<Item>* field) const {
    return (*this)(&field->emplace());
  }

  template <class Item>
  bool operator()(std::vector<Item>* field) const {
    return std::ranges::all_of(
        option.repeats() ? Words{text} : split(text, "xX, "),
        [&](const std::string& item) { return Parser{option, item}(&field->emplace_back()); });
  }

  const Option& option;
  std::string text;
};

}  // namespace

Arguments::Arguments(const std::string& command, const Options& options, const Words& words) {
  const auto add = [&](const Option& option, const std::string& text) {
    Value& value = values[option.name];
    value.place = "--" + option.name;
    value.texts.push_back(text);
    if (value.texts.size() > 1 && !option.repeats())
      throw InputError(value.place, "it is given twice", "Keep one of them.");
  };

  // Boost would let a switch with an optional value take the operand that follows it.
  Words rest;
  for (const std::string& word : words) {
    const auto option = std::ranges::find_if(options, [&](const Option& one) {
      return one.value.empty() && word.starts_with("--" + one.name + "=");
    });
    if (option == options.end()) {
      rest.push_back(word);
    } else {
      add(*option, word.substr(word.find('=') + 1));
    }
  }

  // An abbreviation that works today would break when a later release adds an option.
  const int style = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
  const po::options_description description = to_boost("", options);
  try {
    for (const po::option& parsed :
         po::command_line_parser(rest).options(description).style(style).run().options) {
      if (parsed.string_key.empty()) {
        operands.emplace_back(parsed.value.at(0));
      } else {
        add(*std::ranges::find(options, parsed.string_key, &Option::name),
            parsed.value.empty() ? "true" : parsed.value[0]);
      }
    }
  } catch (const po::error& error) {
    throw InputError(command, error.what(), fmt::format("See `faultline {} --help-all`.", command));
  }
}

void Arguments::store(const Options& options) const {
  for (const Option& option : options) {
    const auto value = values.find(option.name);
    if (value == values.end()) continue;
    for (const std::string& text : value->second.texts) {
      // An unset variable of a shell must not pass for an option that was left out.
      if (text.empty())
        throw InputError(value->second.place, "its value is empty",
                         "Give one, or leave the option out.");
      if (!std::visit(Parser{option, text}, option.field) || !option.is_valid())
        throw invalid_value(option.name, text, option.expected(), value->second.place);
    }
  }
}

std::string describe(const std::string& heading, const Options& options) {
  std::ostringstream text;
  text << to_boost(heading, options);
  return text.str();
}

}  // namespace faultline::apps
