#pragma once

#include "oracle/referee/embedding_table.hpp"
#include "oracle/referee/pixel_distance.hpp"

namespace faultline::oracle {

/// A growing set of images that answers whether it holds a near duplicate of another. It keeps only
/// their embeddings, which rule out nearly all. The few crops that it needs are made again.
class DuplicateIndex {
 public:
  /// Gives the crop of the image that was added under a row.
  using CropOf = std::function<Matrix(std::size_t row)>;

  explicit DuplicateIndex(float radius) : radius_(radius), embeddings_(radius) {}

  /// Each `row` must be above the last.
  void add(const EmbeddingTable::Embedding& embedding, std::size_t row);
  /// Looks only at the rows from `first` on.
  [[nodiscard]] bool has_duplicate(const Fingerprints& shifted, const CropOf& crop_of,
                                   std::size_t first = 0) const;
  /// From the nearest entry's embedding, in duplicate radii, up to `most`.
  [[nodiscard]] float distance_to(const EmbeddingTable::Embedding& embedding, float most) const;

 private:
  float radius_;
  EmbeddingTable embeddings_;
  std::vector<std::size_t> rows_;
};

}  // namespace faultline::oracle
