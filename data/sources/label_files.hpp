#pragma once

#include "data/sources/pictures.hpp"

namespace faultline::data {

bool may_hold_labels(const Path& path);

/// Labels the `pictures` of a split's `folder` from a table in it, or from one beside it that is
/// named for the split. A label is one of the `classes`, or its number among them.
void label_from_files(const Path& folder, const std::vector<std::string>& classes,
                      const std::vector<PictureFile*>& pictures);

}  // namespace faultline::data
