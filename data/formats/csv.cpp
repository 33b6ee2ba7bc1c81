#include "data/formats/csv.hpp"

#include <fmt/ranges.h>

#include <map>

#include "core/error.hpp"
#include "core/text.hpp"

namespace faultline::data {
namespace {

constexpr std::size_t kPreviewRows = 40;
constexpr std::string_view kDelimiters = "\t;,|";

/// Splits a record, without the empty cells at its end. Returns the number of cells with them.
std::size_t split_cells(std::string_view text, char delimiter, CsvRow& cells) {
  cells.clear();
  for (std::size_t at = 0; at <= text.size(); ++at) {
    std::string cell;
    while (at < text.size() && text[at] == ' ') ++at;
    if (at < text.size() && text[at] == '"') {
      for (++at; at < text.size(); ++at) {
        if (text[at] == '"') {
          ++at;
          if (at == text.size() || text[at] != '"') break;
        }
        cell += text[at];
      }
    }
    const std::size_t start = at;
    while (at < text.size() && text[at] != delimiter) ++at;
    cell += text.substr(start, at - start);
    cells.emplace_back(trim(cell));
  }
  const std::size_t written = cells.size();
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return written;
}

/// True when the text ends inside a cell that began with a quote.
bool ends_in_quotes(std::string_view text) {
  bool quoted = false;
  for (std::size_t at = text.find('"'); at != std::string_view::npos; at = text.find('"', at + 1)) {
    quoted = !quoted &&
             (at == 0 || std::string_view(",;\t|\"").find(text[at - 1]) != std::string_view::npos);
  }
  return quoted;
}

}  // namespace

CsvReader::CsvReader(std::unique_ptr<Stream> stream, const CsvRow& headings)
    : lines_(std::move(stream)), pads_rows_(!headings.empty()) {
  for (Record record; preview_.size() < kPreviewRows && next_record(record);) {
    preview_.push_back(record);
  }
  headings.empty() ? find_table() : find_header(headings);
}

void CsvReader::find_header(const CsvRow& headings) {
  for (CsvRow cells; !preview_.empty(); preview_.pop_front()) {
    for (const char delimiter : kDelimiters) {
      split_cells(lower(preview_.front().text), delimiter, cells);
      if (std::ranges::all_of(headings, [&](const std::string& name) {
            return std::ranges::count(cells, name) == 1;
          })) {
        delimiter_ = delimiter;
        end_column_ = cells.size();
        return;
      }
    }
  }
  throw InputError(stream().name(), "it has no header row with the columns that are needed",
                   fmt::format("Begin it with: {}", fmt::join(headings, ",")));
}

bool CsvReader::next_record(Record& record) {
  while (lines_.next(record.text)) {
    if (record.text.find_first_not_of(",;\t| \"\x1a") == std::string::npos) continue;
    record.place = lines_.place();
    int continued = 0;
    for (std::string more; ends_in_quotes(record.text); record.text += '\n' + more) {
      if (++continued > 100 || !lines_.next(more)) {
        throw InputError(record.place, "a quote is never closed", "Close it, or take it out.");
      }
    }
    return true;
  }
  return false;
}

/// The delimiter is the one that gives the most rows of one width; a semicolon wins a tie, since
/// commas beside it are decimal marks.
void CsvReader::find_table() {
  CsvRow cells;
  std::size_t most_rows = 0;
  for (const char delimiter : kDelimiters) {
    std::map<std::size_t, std::size_t, std::greater<>> rows_by_width;
    for (const Record& record : preview_) {
      split_cells(record.text, delimiter, cells);
      ++rows_by_width[cells.size()];
    }
    for (const auto& [width, rows] : rows_by_width) {
      if (width < 2 || rows <= most_rows) continue;
      most_rows = rows;
      delimiter_ = delimiter;
      end_column_ = width;
    }
  }
  if (most_rows == 0) {
    throw InputError(stream().name(), "it holds no table of two or more columns",
                     "Give a row per image: its label and pixels, or its path and label.");
  }
  // A title fills a cell or two. A row that is only a little short is damage, and is reported.
  const auto is_title = [&](const Record& record) {
    split_cells(record.text, delimiter_, cells);
    return record.text.starts_with("# ")
               ? cells.size() != end_column_
               : cells.size() < end_column_ &&
                     cells.size() <= std::max<std::size_t>(2, end_column_ / 4);
  };
  while (is_title(preview_.front())) preview_.pop_front();
  // Under a header, the last columns may be empty.
  split_cells(preview_.front().text, delimiter_, cells);
  if (const std::size_t headed = cells.size();
      headed > end_column_ && split_cells(preview_.back().text, delimiter_, cells) >= headed)
    end_column_ = headed;
  first_column_ = end_column_;
  for (const Record& record : preview_) {
    split_cells(record.text, delimiter_, cells);
    const auto filled = std::ranges::find_if_not(cells, &std::string::empty);
    if (filled != cells.end()) {
      first_column_ = std::min<std::size_t>(first_column_, filled - cells.begin());
    }
  }
}

bool CsvReader::next(CsvRow& row) {
  Record record;
  std::size_t written = 0;
  do {
    if (!preview_.empty()) {
      record = std::move(preview_.front());
      preview_.pop_front();
    } else if (!next_record(record)) {
      return false;
    }
    written = split_cells(record.text, delimiter_, row);
  } while (row.empty());
  place_ = record.place;
  if ((pads_rows_ || written >= end_column_) && row.size() < end_column_) row.resize(end_column_);
  if (row.size() != end_column_) {
    throw InputError(
        place_,
        fmt::format("the row {} has {} cells, but the table has {}", quote(record.text), row.size(),
                    end_column_),
        "Complete the row or take it out, and put cells that hold a separator in quotes.");
  }
  row.erase(row.begin(), row.begin() + static_cast<std::ptrdiff_t>(first_column_));
  return true;
}

std::vector<PlacedRow> read_columns(std::unique_ptr<Stream> stream, const CsvRow& headings,
                                    const CsvRow& optional) {
  CsvReader reader(std::move(stream), headings);
  CsvRow header;
  reader.next(header);
  std::vector<PlacedRow> rows;
  for (CsvRow row; reader.next(row);) {
    if (row == header) continue;
    rows.push_back({.place = reader.place()});
    for (const CsvRow* names : {&headings, &optional}) {
      for (const std::string& name : *names) {
        const auto column = std::ranges::find(header, name, lower);
        rows.back().cells.push_back(column == header.end() ? "" : row.at(column - header.begin()));
      }
    }
  }
  return rows;
}

bool is_missing(std::string_view cell) {
  return is_one_of(cell, {"", "NA", "N/A", "NaN", "nan", "null", "NULL", "#N/A"});
}

std::string csv_cell(std::string_view text) {
  std::string cell = trim(text).find_first_of("=+-@") == 0 ? "\"'" : "\"";
  for (const char c : as_utf8(text)) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

}  // namespace faultline::data
