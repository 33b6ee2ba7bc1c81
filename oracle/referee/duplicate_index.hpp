#pragma once

#include "oracle/referee/embedding_table.hpp"
#include "oracle/referee/pixel_distance.hpp"

namespace faultline::oracle {

/// A growing set of images that answers whether it holds a near duplicate of another.
class DuplicateIndex {
 public:
  explicit DuplicateIndex(float radius) : radius_(radius), embeddings_(radius) {}

  void add(const ShiftedCrops& shifted);
  /// Looks only at the entries from `first` on.
  [[nodiscard]] bool has_duplicate(const ShiftedCrops& shifted, Index first = 0) const;
  /// Each embedding's distance to its k-th nearest entry's, in duplicate radii, up to `enough`.
  [[nodiscard]] Vector novelty(const Matrix& embeddings, int k, float enough) const;
  [[nodiscard]] Index size() const { return embeddings_.size(); }

 private:
  /// In fixed point, since crops are most of a long run's memory.
  using Crop = Eigen::Array<std::int16_t, 1, Eigen::Dynamic>;

  float radius_;
  EmbeddingTable embeddings_;
  std::vector<Crop> crops_;
};

}  // namespace faultline::oracle
