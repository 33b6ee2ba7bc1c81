#pragma once

#include "data/array.hpp"
#include "data/formats/stream.hpp"

namespace faultline::data {

/// Reads one array in MNIST's IDX format.
Array read_idx(Stream& stream);

}  // namespace faultline::data
