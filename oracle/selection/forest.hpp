#pragma once

#include <span>
#include <vector>

#include "core/random.hpp"
#include "data/formats/hdf5.hpp"

namespace faultline::oracle {

/// A random forest of 100 trees. OpenCV grows it; it is kept as plain arrays, which can be checked
/// when they are read.
class Forest {
 public:
  /// `targets` are below `target_count`.
  static Forest grow(const Matrix& features, std::span<const int> targets, int target_count,
                     const Random& random);
  /// Throws unless it fits so many features and targets.
  static Forest load(const data::Hdf5Reader& file, Index feature_count, int target_count);
  void save(data::Hdf5Writer& file) const;

  /// The share of the trees that vote for each target, a row per row of `features`.
  [[nodiscard]] Matrix votes(const Matrix& features) const;

 private:
  static constexpr int kLeaf = -1;
  int target_count_ = 0;
  std::vector<int> roots_;
  /// By node. A node's two children are neighbours, and come after it.
  std::vector<int> features_;  ///< Or `kLeaf`.
  std::vector<float> thresholds_;
  std::vector<int> next_;  ///< The child for values up to the threshold, or a leaf's target.
};

}  // namespace faultline::oracle
