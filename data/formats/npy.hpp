#pragma once

#include <string>
#include <vector>

#include "data/array.hpp"
#include "data/formats/stream.hpp"

namespace faultline::data {

/// Reads one NumPy array of numbers or text. Pickled objects are refused.
Array read_npy(Stream& stream);

std::string encode_npy(const ArrayView& array);
std::string encode_npy(const std::vector<std::string>& texts);

}  // namespace faultline::data
