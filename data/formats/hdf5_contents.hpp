#pragma once

#include "data/formats/hdf5.hpp"

namespace faultline::data {

/// What an HDF5 file holds, by its marks. Any `other` may be data.
enum class Hdf5Contents : std::uint8_t { keras_model, keras_weights, generator, selector, other };
Hdf5Contents contents_of(const Hdf5Reader& file);

}  // namespace faultline::data
