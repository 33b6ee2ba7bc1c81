#pragma once

#include <array>
#include <deque>
#include <functional>
#include <vector>

#include "data/matrix.hpp"

namespace faultline::oracle {

inline constexpr Index kSketchSize = 48;

/// A growing k-d tree, for exact searches near a point. It sees the first `kSketchSize` values of
/// each.
class SketchTree {
 public:
  using Sketch = Eigen::Ref<const RowVector>;
  /// Gets an entry's number and squared distance, and returns the limit from then on.
  using Visit = std::function<float(Index entry, float distance)>;

  void add(const Sketch& sketch);
  /// Visits each entry within the squared distance `limit`, until that is negative.
  void search(const Sketch& point, float limit, const Visit& visit) const;
  [[nodiscard]] Index size() const { return size_; }

 private:
  static constexpr Index kLeafSize = 32;
  using Point = Eigen::Array<float, kSketchSize, 1>;

  struct Leaf {
    Eigen::Array<float, kLeafSize, kSketchSize> points;  ///< A column is compared at once.
    std::array<Index, kLeafSize> entries{};
    Index count = 0;
  };
  struct Node {
    Point low = Point::Constant(INFINITY);  ///< With `high`, the box around all that is below it.
    Point high = Point::Constant(-INFINITY);
    Index axis = -1;  ///< Of the cut, or -1 at a leaf.
    float cut = 0;
    std::size_t next = 0;  ///< Its leaf, or the first of its two children.
  };

  static Point padded(const Sketch& sketch);
  static float scan(const Leaf& leaf, const Point& point, float limit, const Visit& visit);
  /// Adds a node for the leaf in this place, which it empties.
  void add_node(std::size_t leaf);
  void put(std::size_t node, const Point& point, Index entry);
  void split(std::size_t node);

  std::vector<Node> nodes_;
  std::deque<Leaf> leaves_;
  Index size_ = 0;
};

}  // namespace faultline::oracle
