#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "data/dataset.hpp"
#include "data/formats/csv.hpp"

/// The columns of a table of labels that hold neither the image nor its label.
namespace faultline::data {

/// One row's values, by heading.
using Cells = std::map<std::string, std::string>;

/// All but those at the `used` positions, and those without a heading or a value.
Cells other_cells(const CsvRow& header, const CsvRow& row, const std::set<std::size_t>& used);

/// Gives the data its columns and groups, from the `cells` of its images, split by split.
void add_columns(const std::vector<Cells>& cells, const LoadOptions& options, Dataset& dataset);

}  // namespace faultline::data
