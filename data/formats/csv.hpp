#pragma once

#include <deque>
#include <string>
#include <vector>

#include "data/formats/lines.hpp"

namespace faultline::data {

using CsvRow = std::vector<std::string>;

/// The rows of a table with commas, semicolons, tabs or bars, as spreadsheets save it. Titles above
/// the table, empty rows and empty columns at its sides are left out.
class CsvReader {
 public:
  /// With `headings`, the table begins at the first row that has them all, and its rows may be
  /// short.
  explicit CsvReader(std::unique_ptr<Stream> stream, const CsvRow& headings = {});

  /// False at the end. Every row has as many cells as the first; another count is an error.
  bool next(CsvRow& row);
  /// The file and line of the row that was read last.
  [[nodiscard]] const std::string& place() const { return place_; }
  [[nodiscard]] const Stream& stream() const { return lines_.stream(); }

 private:
  struct Record {
    std::string text;
    std::string place;
  };
  bool next_record(Record& record);
  void find_table();
  void find_header(const CsvRow& headings);

  LineReader lines_;
  std::deque<Record> preview_;
  std::string place_;
  char delimiter_ = ',';
  std::size_t first_column_ = 0;
  std::size_t end_column_ = 0;
  bool pads_rows_ = false;
};

struct PlacedRow {
  CsvRow cells;
  std::string place;
};
/// The cells under these headings, in this order, of a table with a header. Other columns may have
/// gaps. Those under the `optional` headings follow, and are empty where the table lacks one.
std::vector<PlacedRow> read_columns(std::unique_ptr<Stream> stream, const CsvRow& headings,
                                    const CsvRow& optional = {});

/// Whether the cell is empty, or says that there is no value.
bool is_missing(std::string_view cell);

/// The text as a quoted cell, which no spreadsheet will run as a formula.
std::string csv_cell(std::string_view text);

}  // namespace faultline::data
