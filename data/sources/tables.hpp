#pragma once

#include "data/sources/pictures.hpp"

namespace faultline::data {

/// What CSV files hold: pixels, or the names of pictures that are still to be read.
struct Tables {
  Source pixels;
  std::vector<PictureFile> pictures;
};

/// Adds a CSV of labels and pixels, or of paths and labels. Paths are relative to `path`.
void read_table(std::unique_ptr<Stream> stream, const Path& path, const LoadOptions& options,
                Tables& tables);

}  // namespace faultline::data
