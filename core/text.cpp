#include "core/text.hpp"

#include <fmt/ranges.h>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/locale/encoding.hpp>
#include <boost/locale/utf.hpp>

#include <cctype>
#include <charconv>
#include <cmath>

namespace faultline {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::string_view take_number(std::string_view& text) {
  const std::size_t end = std::ranges::find_if_not(text, is_digit) - text.begin();
  const std::string_view digits = text.substr(0, end);
  text.remove_prefix(end);
  return digits.substr(std::min(digits.find_first_not_of('0'), end));
}

bool shows_as_space(char32_t c) { return c < ' ' || c == 0x2028 || c == 0x2029; }

bool is_unprintable(char32_t c) {
  const bool is_control = c >= 0x7F && c <= 0x9F;
  const bool sets_direction = c == 0x061C || c == 0x200E || c == 0x200F ||
                              (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
  return is_control || sets_direction || c == 0xFFFE || c == 0xFFFF;
}

}  // namespace

std::string lower(std::string_view text) {
  return boost::to_lower_copy(std::string(text), std::locale::classic());
}

std::string upper(std::string_view text) {
  return boost::to_upper_copy(std::string(text), std::locale::classic());
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
  const auto is_space = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  while (!text.empty() && (is_space(text.front()) || text.starts_with(kNoBreakSpace))) {
    text.remove_prefix(is_space(text.front()) ? 1 : 2);
  }
  while (!text.empty() && (is_space(text.back()) || text.ends_with(kNoBreakSpace))) {
    text.remove_suffix(is_space(text.back()) ? 1 : 2);
  }
  return text;
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of(separators), text.size());
    if (const auto piece = trim(text.substr(0, end)); !piece.empty()) pieces.emplace_back(piece);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

std::optional<double> parse_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || !std::isfinite(value)) return {};
  return value;
}

std::optional<int> parse_whole(std::string_view text) {
  const auto value = parse_number(text);
  if (!value || *value != std::floor(*value) || std::abs(*value) > 2e9) return {};
  return static_cast<int>(*value);
}

bool natural_less(std::string_view a, std::string_view b) {
  const bool tie_break = a < b;
  while (!a.empty() && !b.empty()) {
    if (is_digit(a.front()) && is_digit(b.front())) {
      const std::string_view x = take_number(a);
      const std::string_view y = take_number(b);
      if (x != y) return std::pair(x.size(), x) < std::pair(y.size(), y);
    } else if (a.front() != b.front()) {
      return a < b;
    } else {
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return a.empty() && b.empty() ? tie_break : a.empty();
}

std::string as_utf8(std::string_view text) {
  namespace conv = boost::locale::conv;
  const std::string bytes(text);
  return conv::utf_to_utf<char>(bytes) == bytes ? bytes : conv::to_utf<char>(bytes, "windows-1252");
}

std::string printable(std::string_view text) {
  namespace utf = boost::locale::utf;
  std::string shown;
  while (!text.empty()) {
    const char* end = text.data();
    const utf::code_point c = utf::utf_traits<char>::decode(end, text.data() + text.size());
    const bool is_utf8 = c != utf::illegal && c != utf::incomplete;
    const std::string_view bytes = text.substr(0, is_utf8 ? end - text.data() : 1);
    if (!is_utf8) {
      // Windows-1252 leaves five bytes undefined, and some converters give control characters.
      shown += is_one_of(bytes, {"\x81", "\x8D", "\x8F", "\x90", "\x9D"}) ? "?" : as_utf8(bytes);
    } else {
      shown += shows_as_space(c) ? " " : is_unprintable(c) ? "?" : bytes;
    }
    text.remove_prefix(bytes.size());
  }
  return shown;
}

std::string single_line(std::string_view name) {
  return name.find_first_of("\r\n") == std::string_view::npos ? std::string(name) : printable(name);
}

std::string quote(std::string_view text) {
  constexpr std::size_t kLongest = 80;
  std::size_t end = std::min(kLongest, text.size());
  // Half of a UTF-8 character would pass for Windows-1252.
  while (end < text.size() && end > kLongest - 3 && (text[end] & 0xC0) == 0x80) --end;
  return '"' + printable(text.substr(0, end)) + (text.size() > kLongest ? "...\"" : "\"");
}

std::string listed_classes(std::vector<std::string> names) {
  constexpr std::size_t kShown = 10;
  if (names.size() > kShown) {
    names[kShown] = fmt::format("and {} more", names.size() - kShown);
    names.resize(kShown + 1);
  }
  return printable(
      fmt::format("{} {}", names.size() == 1 ? "class" : "classes", fmt::join(names, ", ")));
}

std::string with_commas(std::int64_t number) { return fmt::to_string(fmt::group_digits(number)); }

}  // namespace faultline
