#pragma once

#include <vector>

#include "data/images.hpp"

namespace faultline::data {

/// Which images show the same picture, as copies of a file and frames of a video do. They are one
/// piece of evidence, and belong on one side of a split.
struct DuplicateGroups {
  static DuplicateGroups of(ImageView images);
  /// The set's own groups are joined too.
  static DuplicateGroups of(const ImageSet& set);
  /// Likewise for images of at most 12 pixels a side, and their `known` groups, if any.
  static DuplicateGroups of_thumbnails(ImageView images, std::span<const int> known);
  /// So many images, each a picture of its own.
  static DuplicateGroups none(std::size_t images);

  /// The rows of each group.
  [[nodiscard]] std::vector<std::vector<std::size_t>> members() const;
  /// The first row of each group.
  [[nodiscard]] std::vector<std::size_t> first_rows() const;

  std::vector<int> of_row;  ///< Groups are numbered in the order in which they first occur.
  int count = 0;
};

}  // namespace faultline::data
