#pragma once

#include "core/random.hpp"
#include "data/images.hpp"
#include "oracle/graph/graph.hpp"

namespace faultline::oracle {

inline Shape planar_shape(data::ImageShape shape) {
  return {shape.channels, shape.height, shape.width};
}

/// Stacks freshly initialised layers, each on the output of the one before.
class Layers {
 public:
  Layers(Shape input, Random random) : graph(std::move(input)), random_(random) {}

  /// Flattens first.
  Layers& dense(std::int64_t units);
  /// Pads so that the output is the input's size over the stride.
  Layers& conv(std::int64_t filters, std::int64_t size, std::int64_t stride = 1);
  /// Doubles the height and width with a transposed convolution.
  Layers& upsample(std::int64_t filters);
  /// Halves the height and width, where they can be halved.
  Layers& max_pool();
  Layers& batch_norm();
  Layers& apply(Op op, float alpha = 0);
  Layers& relu() { return apply(Op::relu); }
  Layers& add(Node node);
  Layers& output(std::string name);
  [[nodiscard]] Shape shape() const { return graph.shape(top); }

  Graph graph;
  Value top = Graph::kInput;

 private:
  Weight random_weight(Shape shape, std::int64_t fan_in);
  Random random_;
};

}  // namespace faultline::oracle
