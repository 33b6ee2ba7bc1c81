#pragma once

#include "oracle/referee/likeness.hpp"
#include "oracle/referee/sketch_tree.hpp"

namespace faultline::oracle {

/// A growing set of images that answers whether it holds a near copy of another.
class CopyIndex {
 public:
  explicit CopyIndex(float radius) : radius_(radius) {}

  void add(const Print& print);
  /// Looks only at the entries from `first` on.
  [[nodiscard]] bool has_copy(const Print& print, Index first = 0) const;
  /// Each sketch's distance to its k-th nearest entry's, in copy radii, up to `enough`.
  [[nodiscard]] Vector room(const Matrix& sketches, int k, float enough) const;
  [[nodiscard]] Index size() const { return tree_.size(); }

 private:
  float radius_;
  SketchTree tree_;
  std::vector<RowVector> views_;
  std::vector<RowVector> sketches_;
};

}  // namespace faultline::oracle
