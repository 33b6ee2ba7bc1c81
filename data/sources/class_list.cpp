#include "data/sources/class_list.hpp"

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
      return {names.begin() + static_cast<std::ptrdiff_t>(row) + 1, names.end()};
  }
  return names;
}

}  // namespace faultline::data
