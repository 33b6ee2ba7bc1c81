#pragma once

#include "data/formats/csv.hpp"
#include "data/sources/source.hpp"

namespace faultline::data {

/// The column of a table that says which split each row is in. A number means little alone, so all
/// rows are counted before any is placed.
class SplitColumn {
 public:
  /// Without such a column, every row is in the split `otherwise`.
  SplitColumn(const CsvRow& header, Split otherwise);

  [[nodiscard]] std::optional<std::size_t> position() const { return position_; }
  /// Returns the row's value.
  std::string count(const CsvRow& row);
  /// The split of each value. Those that name none are absent, and counted in a note, unless no
  /// value names one.
  [[nodiscard]] std::map<std::string, Split> splits(std::vector<std::string>& notes) const;

 private:
  [[nodiscard]] std::optional<Split> split_of(const std::string& value,
                                              bool numbers_are_splits) const;

  std::optional<std::size_t> position_;
  std::string heading_;
  Split otherwise_;
  Split marked_ = Split::whole;  ///< What true means, in a column such as `is_valid`.
  std::map<std::string, std::int64_t> counts_;
};

}  // namespace faultline::data
