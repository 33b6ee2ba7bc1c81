#pragma once

#include <vector>

#include "core/path.hpp"
#include "data/images.hpp"

namespace faultline::data {

/// The images that a run's report shows besides its findings. The format is in docs/files.md.
struct Gallery {
  Images unrealistic;  ///< This and the next two are the first few that each test turned away.
  Images unlabelled;
  Images near_duplicates;
  Images sources;  ///< Real images that findings were made from, where they may be shown.
  std::vector<int> source_rows;  ///< Their rows in their split.
};

void save_gallery(const Gallery& gallery, const Path& path);
/// Empty when there is no such file. All its images have the `shape` of the findings.
Gallery load_gallery(const Path& path, ImageShape shape);

}  // namespace faultline::data
