#include "data/formats/ini.hpp"

#include <set>

#include "core/error.hpp"
#include "core/text.hpp"
#include "data/formats/lines.hpp"

namespace faultline::data {
namespace {

bool is_comment(std::string_view text) {
  return text.empty() || text.starts_with('#') || text.starts_with(';');
}

std::string plain_value(std::string_view text) {
  if (text.starts_with('"') || text.starts_with('\'')) {
    const std::size_t close = text.find(text.front(), 1);
    if (close != std::string_view::npos && is_comment(trim(text.substr(close + 1)))) {
      return std::string(text.substr(1, close - 1));
    }
  }
  text = trim(text.substr(0, std::min(text.find(" #"), text.find("\t#"))));
  if (text.ends_with(';')) text.remove_suffix(1);
  return std::string(trim(text));
}

}  // namespace

std::vector<IniEntry> read_ini(std::unique_ptr<Stream> stream) {
  LineReader lines(std::move(stream));
  std::vector<IniEntry> entries;
  std::set<std::pair<std::string, std::string>> seen;
  std::string section;
  for (std::string line; lines.next(line);) {
    const std::string_view text = trim(line);
    if (is_comment(text)) continue;
    if (text.starts_with('[') && text.find(']') != std::string_view::npos) {
      section = lower(trim(text.substr(1, text.find(']') - 1)));
      continue;
    }
    const std::size_t equals = text.find('=');
    if (equals == std::string_view::npos) {
      // `range: 255` above the first entry is a mistyped setting, which must not pass as a title.
      const std::size_t gap = text.find_first_of(": \t");
      const bool like_setting = gap != std::string_view::npos &&
                                parse_number(trim(text.substr(gap + 1))) && lower(text) == text;
      if (entries.empty() && !like_setting) continue;
      throw InputError(lines.place(), quote(text) + " has no \"=\"",
                       "Write key = value, or start a comment with #.");
    }
    IniEntry entry{section, lower(trim(text.substr(0, equals))),
                   plain_value(trim(text.substr(equals + 1))), lines.place()};
    if (!seen.emplace(section, entry.key).second) {
      throw InputError(entry.place, quote(entry.key) + " is given twice", "Keep one of them.");
    }
    entries.push_back(std::move(entry));
  }
  return entries;
}

std::string ini_value(const std::string& value) {
  if (value.find_first_of("\r\n") == std::string::npos) {
    for (const std::string& form : {value, '"' + value + '"', '\'' + value + '\''}) {
      if (plain_value(trim(form)) == value) return form;
    }
  }
  throw InputError(quote(value), "this cannot be written as one line of an INI file",
                   "Rename the file.");
}

}  // namespace faultline::data
