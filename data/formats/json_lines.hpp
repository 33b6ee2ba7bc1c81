#pragma once

#include "data/formats/csv.hpp"

namespace faultline::data {

/// A file with a JSON object on each line, as a table. Its first row holds all the keys.
std::vector<PlacedRow> read_json_lines(std::unique_ptr<Stream> stream);

}  // namespace faultline::data
