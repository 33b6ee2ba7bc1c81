#pragma once

#include "data/sources/pictures.hpp"

namespace faultline::data {

/// What CSV files hold: pixels, or the names of pictures that are still to be read.
struct Tables {
  Source pixels;
  std::vector<PictureFile> pictures;
};

/// Adds a table of labels and pixels, or of paths and labels. Paths are relative to `path`. Unless
/// its name or a column says otherwise, its rows are in the split `otherwise`.
void read_table(std::unique_ptr<Stream> stream, const Path& path, const LoadOptions& options,
                Tables& tables, Split otherwise = Split::whole);

}  // namespace faultline::data
