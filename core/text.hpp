#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace faultline {

std::string lower(std::string_view text);
std::string upper(std::string_view text);
std::string_view trim(std::string_view text);
/// The trimmed, non-empty pieces between any of the `separators`.
std::vector<std::string> split(std::string_view text, std::string_view separators);

inline bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, text) != choices.end();
}

/// The value, when all of `text` is one finite number.
std::optional<double> parse_number(std::string_view text);
/// The value, when all of `text` is a whole number, such as "7" or "7.0".
std::optional<int> parse_whole(std::string_view text);

/// Orders runs of digits by value, so "2" comes before "10".
bool natural_less(std::string_view a, std::string_view b);

/// `text` when it is valid UTF-8, and otherwise its reading as Windows-1252.
std::string as_utf8(std::string_view text);

/// One line of UTF-8 that is safe in a terminal and in XML. Line breaks and the codes below a space
/// become spaces. Other controls, marks of writing direction, U+FFFE and U+FFFF become "?".
std::string printable(std::string_view text);
/// A name that is matched as well as shown: it stays as it is, unless it has a line break.
std::string single_line(std::string_view name);

/// A user's text for an error message: quoted, shortened and printable.
std::string quote(std::string_view text);

/// Such as "class cat" or "classes a, b, and 7 more".
std::string listed_classes(std::vector<std::string> names);

/// Such as "50,000".
std::string with_commas(std::int64_t number);

}  // namespace faultline
