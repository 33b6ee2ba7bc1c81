#pragma once

#include <optional>
#include <string>

#include "data/formats/csv.hpp"

/// What the headings and the cells of a table of images mean.
namespace faultline::data {

inline constexpr std::size_t kNoColumn = -1;

/// The column whose heading is the earliest of `names`, whatever its case and spacing.
std::size_t find_column(const CsvRow& header, std::initializer_list<std::string_view> names);
std::size_t label_column(const CsvRow& header);
/// The one that names a picture's file, or gives its id.
std::size_t path_column(const CsvRow& header);

/// A number, with a decimal point or a decimal comma.
std::optional<double> parse_cell(const std::string& cell);
/// Throws when it is missing.
std::string label_in(const CsvRow& row, std::size_t column, const std::string& place);

}  // namespace faultline::data
