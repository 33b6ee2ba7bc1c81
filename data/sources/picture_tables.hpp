#pragma once

#include "data/sources/tables.hpp"

namespace faultline::data {

/// Adds the pictures that the `rows` of a `table` name in the column `path_at`. Without a column of
/// splits, they are in the `split`.
void read_picture_rows(const Path& table, const CsvRow& header, const std::vector<PlacedRow>& rows,
                       std::size_t path_at, Split split, Tables& tables);

}  // namespace faultline::data
