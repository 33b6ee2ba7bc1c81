#pragma once

#include "data/sources/pictures.hpp"

namespace faultline::data {

struct PictureFolder {
  std::vector<PictureFile> files;
  std::vector<std::string> notes;
};

/// The pictures of a folder of classes, or of train, val and test folders of classes.
PictureFolder list_pictures(const Path& folder);

}  // namespace faultline::data
