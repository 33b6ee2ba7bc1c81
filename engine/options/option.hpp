#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "core/error.hpp"
#include "core/format.hpp"
#include "engine/options.hpp"

namespace faultline {

/// A field of an options struct, with the name and the values that users know it by.
struct Option {
  using Field = std::variant<bool*, int*, std::int64_t*, double*, std::optional<int>*,
                             std::optional<std::int64_t>*, std::optional<double>*,
                             std::optional<Amount>*, std::string*, Path*, std::vector<int>*,
                             std::vector<double>*, std::vector<std::string>*, std::vector<Path>*>;
  struct Range {
    double least = 0;
    double most = 0x1p53;
  };

  /// Whether it is a list that takes one value each time that the option is given.
  [[nodiscard]] bool repeats() const;
  [[nodiscard]] bool is_duration() const { return value == "TIME"; }
  /// The field's value, or nothing when it is empty or false.
  [[nodiscard]] std::string text() const;
  /// The files and folders that it tells a command to read.
  [[nodiscard]] std::vector<Path> input_paths() const;
  /// Such as "a number from 0 to 1".
  [[nodiscard]] std::string expected() const;
  [[nodiscard]] bool is_valid() const;

  std::string name;
  Field field;
  std::string value;  ///< What the help calls its value; empty for a switch.
  std::string help;
  Range range;                       ///< Of each of its numbers.
  std::vector<std::string> choices;  ///< If any, the only texts that it takes.
  std::string group;                 ///< Its heading in the help.
  bool is_optional = false;          ///< Whether it may be none of its choices, but empty.
};

/// They point into one options struct, and must not outlive it.
using Options = std::vector<Option>;

Options joined(const std::vector<Options>& lists);
Options grouped(const std::string& group, Options options);
Options without(Options options, std::initializer_list<std::string_view> names);

/// The error for a value that came from `place`, by default the command line.
InputError invalid_value(const std::string& name, const std::string& text,
                         const std::string& expected, const std::string& place = "");

/// Throws unless each field of the `table` has a value that it may have.
template <class Struct>
void validate(const Struct& options, Options (*table)(Struct&)) {
  Struct copy = options;
  for (const Option& option : table(copy)) {
    if (!option.is_valid()) throw invalid_value(option.name, option.text(), option.expected());
  }
}

/// The enumerator of a valid choice, where `names` are in the enumeration's order.
template <class Enum>
Enum chosen(const std::string& choice, std::span<const std::string_view> names) {
  return static_cast<Enum>(std::ranges::find(names, choice) - names.begin());
}

}  // namespace faultline
