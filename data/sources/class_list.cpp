#include "data/sources/class_list.hpp"

#include <map>

#include "core/error.hpp"
#include "core/text.hpp"
#include "data/formats/csv.hpp"

namespace faultline::data {
namespace {

/// Such as "name", "Class names:" or "id,label".
bool is_heading(const std::string& line) {
  return std::ranges::all_of(split(lower(line), " _,;:|\t\""), [](const std::string& word) {
    return is_one_of(word, {"name", "names", "class", "classes", "classname", "classid", "label",
                            "labels", "category", "categories", "id", "index", "number"});
  });
}

/// The rows of a table of class numbers and names, in any order.
std::vector<std::string> read_numbered_names(const Path& path, const CsvRow& headings) {
  const std::vector<PlacedRow> rows = read_columns(open_stream(path), headings);
  std::vector<std::string> names(rows.size());
  if (rows.empty()) return names;
  const std::size_t number_at = parse_whole(rows[0].cells[0]) ? 0 : 1;
  for (const auto& [cells, place] : rows) {
    const int number = parse_whole(cells[number_at]).value_or(-1);
    if (number < 0 || number >= std::ssize(names) || !names[number].empty()) {
      throw InputError(place,
                       fmt::format("{} is not a new class number from 0 to {}",
                                   quote(cells[number_at]), names.size() - 1),
                       "List every class once, starting with class 0.");
    }
    names[number] = cells[1 - number_at];
  }
  return names;
}

/// Lines such as "0 cat", "1: dog" or "n0144 tench, Tinca tinca" give the name, or else the
/// identifier by which the data knows the class. Any others stay as they are.
std::vector<std::string> without_prefixes(std::vector<std::string> lines,
                                          const std::function<bool(const std::string&)>& is_label) {
  if (lines.empty() || std::ranges::any_of(lines, is_label)) return lines;
  constexpr const char* kGaps = " \t:,;.=";
  std::vector<std::string> keys;
  std::map<int, std::string> by_number;
  for (const std::string& line : lines) {
    const std::size_t end = line.find_first_of(kGaps);
    const std::size_t start = line.find_first_not_of(kGaps, end);
    if (start == std::string::npos) return lines;
    keys.push_back(line.substr(0, end));
    if (const auto number = parse_whole(keys.back()))
      by_number.emplace(*number, line.substr(start));
  }
  if (by_number.size() < lines.size()) return std::ranges::any_of(keys, is_label) ? keys : lines;
  std::vector<std::string> names;
  names.reserve(lines.size());
  for (const auto& [number, name] : by_number) names.push_back(name);
  // Labels that are numbers count from 0, so a list from 1 serves only labels that are names.
  const bool counts_from_zero =
      by_number.begin()->first == 0 && by_number.rbegin()->first + 1 == std::ssize(names);
  return counts_from_zero || std::ranges::any_of(names, is_label) ? names : keys;
}

}  // namespace

std::vector<std::string> read_class_list(const Path& path,
                                         const std::function<bool(const std::string&)>& is_label,
                                         std::size_t needed) {
  LineReader lines(open_stream(path));
  std::vector<std::string> names;
  for (std::string line; lines.next(line);) {
    if (!trim(line).empty()) names.emplace_back(trim(line));
  }
  // "#" and "#FF0000" may be classes, so a line is dropped only while enough others remain.
  std::size_t spare = names.size() - std::min(needed, names.size());
  for (const std::string_view mark : {"# ", "#"}) {
    std::erase_if(names, [&](const std::string& name) {
      const bool is_comment =
          name.starts_with(mark) && !is_label(name) && (spare > 0 || mark != "#");
      if (is_comment && spare > 0) --spare;
      return is_comment;
    });
  }
  // A title may stand above the heading.
  for (std::size_t row = 0; row < std::min<std::size_t>(spare, 3); ++row) {
    if (!is_heading(names[row]) || is_label(names[row])) continue;
    std::string heading = lower(names[row]);
    std::erase(heading, '"');
    if (const CsvRow cells = split(heading, ",;|\t"); cells.size() == 2)
      return read_numbered_names(path, cells);
    if (row == 0 || row + 1 == spare)
      return without_prefixes({names.begin() + static_cast<std::ptrdiff_t>(row) + 1, names.end()},
                              is_label);
  }
  return without_prefixes(names, is_label);
}

}  // namespace faultline::data
