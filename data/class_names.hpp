#pragma once

#include <string>
#include <vector>

#include "data/dataset.hpp"
#include "data/images.hpp"

/// Matching the classes that a user names to the data's.
namespace faultline::data {

/// The set, with its labels as classes of the `real` data: by name, or else by number. Throws when
/// it has no labels, or other classes. `path` is for the message.
ImageSet as_classes_of(ImageSet set, const std::vector<std::string>& class_names,
                       const Dataset& real, const Path& path);

inline constexpr int kAnyClass = -1;
/// The class of this name or number, or `kAnyClass` for "*". `place` is for the message.
int class_or_any(const std::string& word, const std::vector<std::string>& class_names,
                 const std::string& place);

}  // namespace faultline::data
