#include "oracle/referee/sketch_tree.hpp"

#include "oracle/scores/neighbours.hpp"

namespace faultline::oracle {
namespace {

constexpr float kFarAway = 1e15F;  ///< Where the empty rows of a leaf lie.
/// Sketches begin with their widest components, so most leaves are ruled out after a few.
constexpr Index kComponentsAtOnce = 12;

}  // namespace

SketchTree::Point SketchTree::padded(const Sketch& sketch) {
  Point point = Point::Zero();
  const Index size = std::min(kSketchSize, sketch.size());
  point.head(size) = sketch.head(size).transpose();
  return point;
}

void SketchTree::add_node(std::size_t leaf) {
  leaves_.resize(std::max(leaves_.size(), leaf + 1));
  leaves_[leaf].points.setConstant(kFarAway);
  leaves_[leaf].count = 0;
  nodes_.push_back({.next = leaf});
}

void SketchTree::put(std::size_t node, const Point& point, Index entry) {
  Node& here = nodes_[node];
  here.low = here.low.min(point);
  here.high = here.high.max(point);
  if (here.axis >= 0) return;
  Leaf& leaf = leaves_[here.next];
  leaf.points.row(leaf.count) = point;
  leaf.entries[leaf.count++] = entry;
}

void SketchTree::split(std::size_t node) {
  const Leaf full = leaves_[nodes_[node].next];
  Index axis = 0;
  (full.points.rowwise() - full.points.colwise().mean()).square().colwise().sum().maxCoeff(&axis);
  const std::vector<std::size_t> order = least_rows(full.points.col(axis), kLeafSize);
  const std::size_t first = nodes_.size();
  add_node(nodes_[node].next);
  add_node(leaves_.size());
  for (Index place = 0; place < kLeafSize; ++place) {
    const auto row = static_cast<Index>(order[place]);
    put(first + (place < kLeafSize / 2 ? 0 : 1), full.points.row(row), full.entries[row]);
  }
  nodes_[node].axis = axis;
  nodes_[node].cut = nodes_[first + 1].low[axis];
  nodes_[node].next = first;
}

void SketchTree::add(const Sketch& sketch) {
  if (nodes_.empty()) add_node(0);
  const Point point = padded(sketch);
  std::size_t node = 0;
  for (;;) {
    put(node, point, size_);
    const Node& here = nodes_[node];
    if (here.axis < 0) break;
    node = here.next + (point[here.axis] < here.cut ? 0 : 1);
  }
  ++size_;
  if (leaves_[nodes_[node].next].count == kLeafSize) split(node);
}

float SketchTree::scan(const Leaf& leaf, const Point& point, float limit, const Visit& visit) {
  Eigen::Array<float, kLeafSize, 1> distances = Eigen::Array<float, kLeafSize, 1>::Zero();
  for (Index first = 0; first < kSketchSize; first += kComponentsAtOnce) {
    for (Index k = first; k < first + kComponentsAtOnce; ++k) {
      const float value = point[k];
      const float* column = &leaf.points(0, k);
#pragma GCC unroll 32
      for (Index row = 0; row < kLeafSize; ++row)
        distances[row] += (column[row] - value) * (column[row] - value);
    }
    if (distances.minCoeff() > limit) return limit;
  }
  for (Index row = 0; row < leaf.count; ++row) {
    if (distances[row] <= limit) limit = visit(leaf.entries[row], distances[row]);
  }
  return limit;
}

void SketchTree::search(const Sketch& point, float limit, const Visit& visit) const {
  const Point centre = padded(point);
  std::vector<std::size_t> waiting(nodes_.empty() ? 0 : 1);
  waiting.reserve(32);
  while (!waiting.empty() && limit >= 0) {
    const Node& node = nodes_[waiting.back()];
    waiting.pop_back();
    if ((centre - centre.max(node.low).min(node.high)).square().sum() > limit) continue;
    if (node.axis < 0) {
      limit = scan(leaves_[node.next], centre, limit, visit);
    } else {
      const std::size_t nearer = centre[node.axis] < node.cut ? 0 : 1;
      waiting.push_back(node.next + 1 - nearer);
      waiting.push_back(node.next + nearer);
    }
  }
}

}  // namespace faultline::oracle
