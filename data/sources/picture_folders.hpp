#pragma once

#include <map>

#include "data/sources/pictures.hpp"

namespace faultline::data {

struct PictureFolder {
  [[nodiscard]] std::string skipped_note() const;

  std::vector<PictureFile> files;
  std::map<std::string, std::int64_t> skipped;  ///< The other files, counted by extension.
};

/// The pictures of a folder of classes, or of train, val and test folders of classes.
PictureFolder list_pictures(const Path& folder);

}  // namespace faultline::data
