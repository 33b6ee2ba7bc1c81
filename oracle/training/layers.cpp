#include "oracle/training/layers.hpp"

#include <algorithm>
#include <cmath>

namespace faultline::oracle {

Weight Layers::random_weight(Shape shape, std::int64_t fan_in) {
  Weight weight = Weight::filled(std::move(shape), 0);
  const float bound = 1 / std::sqrt(static_cast<float>(fan_in));
  for (float& value : weight.values) value = random_.uniform(-bound, bound);
  return weight;
}

Layers& Layers::add(Node node) {
  node.inputs.insert(node.inputs.begin(), top);
  top = graph.add(std::move(node));
  return *this;
}

Layers& Layers::dense(std::int64_t units) {
  top = graph.flatten(top);
  const std::int64_t inputs = shape()[0];
  return add({.op = Op::dense,
              .weights = {random_weight({units, inputs}, inputs), Weight::filled({units}, 0)},
              .name = "dense"});
}

Layers& Layers::conv(std::int64_t filters, std::int64_t size, std::int64_t stride) {
  const Shape input = shape();
  Window window{.size = {size, size}, .stride = {stride, stride}};
  window.pad_same(input);
  // Even padding gives the same output size here, and LibTorch runs it faster.
  if (size % 2 == 1) window.pads.fill(size / 2);
  return add({.op = Op::conv,
              .weights = {random_weight({filters, input[0], size, size}, input[0] * size * size),
                          Weight::filled({filters}, 0)},
              .window = window,
              .name = "conv"});
}

Layers& Layers::upsample(std::int64_t filters) {
  const std::int64_t channels = shape()[0];
  return add({.op = Op::conv_transpose,
              .weights = {random_weight({channels, filters, 4, 4}, filters * 16),
                          Weight::filled({filters}, 0)},
              .window = {.size = {4, 4}, .stride = {2, 2}, .pads = {1, 1, 1, 1}},
              .name = "upsample"});
}

Layers& Layers::max_pool() {
  const std::array size{std::min<std::int64_t>(2, shape()[1]),
                        std::min<std::int64_t>(2, shape()[2])};
  return add({.op = Op::max_pool, .window = {.size = size, .stride = size}});
}

Layers& Layers::batch_norm() {
  const Weight ones = Weight::filled({shape()[0]}, 1);
  const Weight zeros = Weight::filled(ones.shape, 0);
  return add({.op = Op::batch_norm,
              .weights = {ones, zeros, zeros, ones},
              .alpha = 1e-5F,
              .name = "norm"});
}

Layers& Layers::apply(Op op, float alpha) { return add({.op = op, .alpha = alpha}); }

Layers& Layers::output(std::string name) {
  graph.add_output(std::move(name), top);
  return *this;
}

}  // namespace faultline::oracle
