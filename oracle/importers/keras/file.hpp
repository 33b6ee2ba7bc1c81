#pragma once

#include "core/files.hpp"
#include "data/images.hpp"
#include "oracle/graph/graph.hpp"

namespace faultline::oracle::keras {

/// Keras 2.0 to 3, saved whole as HDF5. `images` supplies the extents that the model leaves open.
Graph import_hdf5(const Path& path, data::ImageShape images);
/// Likewise, saved as a `.keras` archive.
Graph import_archive(const Path& path, data::ImageShape images);

}  // namespace faultline::oracle::keras
