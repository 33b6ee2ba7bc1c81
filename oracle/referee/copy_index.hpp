#pragma once

#include "oracle/referee/likeness.hpp"
#include "oracle/referee/sketch_table.hpp"

namespace faultline::oracle {

/// A growing set of images that answers whether it holds a near copy of another.
class CopyIndex {
 public:
  explicit CopyIndex(float radius) : radius_(radius), sketches_(radius) {}

  void add(const Print& print);
  /// Looks only at the entries from `first` on.
  [[nodiscard]] bool has_copy(const Print& print, Index first = 0) const;
  /// Each sketch's distance to its k-th nearest entry's, in copy radii, up to `enough`.
  [[nodiscard]] Vector room(const Matrix& sketches, int k, float enough) const;
  [[nodiscard]] Index size() const { return sketches_.size(); }

 private:
  /// In fixed point, since views are most of a long run's memory.
  using View = Eigen::Array<std::int16_t, 1, Eigen::Dynamic>;

  float radius_;
  SketchTable sketches_;
  std::vector<View> views_;
};

}  // namespace faultline::oracle
