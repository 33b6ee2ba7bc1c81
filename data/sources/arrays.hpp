#pragma once

#include <functional>
#include <string>
#include <vector>

#include "data/array.hpp"
#include "data/sources/source.hpp"

namespace faultline::data {

/// An array in an archive or a folder, read only if it is needed.
struct NamedArray {
  std::string name;     ///< Such as "x_train" or "test/labels".
  std::string subject;  ///< For messages.
  std::function<Array()> read;
};

enum class Role : std::uint8_t { images, labels, class_names, other };
/// What an array's name says that it holds.
Role role_of(std::string_view name);

/// Pairs images with labels by their names, split by split.
Source read_arrays(const Path& path, const std::vector<NamedArray>& arrays,
                   const LoadOptions& options);

/// Images from an array of any number type, range and layout. What was assumed goes to `source`.
Images to_images(Array array, const std::string& subject, const LoadOptions& options,
                 Source& source);

/// Labels from numbers or text, as a list, a column, a row or one-hot rows.
Labels to_labels(const Array& array, std::size_t count, const std::string& subject);

}  // namespace faultline::data
