#include "oracle/graph/graph.hpp"

#include <ATen/ops/from_blob.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "core/limits.hpp"

namespace faultline::oracle {
namespace {

constexpr auto kMostValues = static_cast<std::int64_t>(limits::kLayerValues);

void expect(bool holds, const std::string& rule, const Shape& shape) {
  if (!holds) throw GraphError(fmt::format("{}, but found [{}]", rule, fmt::join(shape, ", ")));
}

void expect_weights(const Node& node, const std::vector<Shape>& shapes) {
  expect(node.weights.size() == shapes.size(), fmt::format("it needs {} weights", shapes.size()),
         {std::ssize(node.weights)});
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    expect(node.weights[i].shape == shapes[i],
           fmt::format("weight {} must be [{}]", i, fmt::join(shapes[i], ", ")),
           node.weights[i].shape);
  }
}

void check_window(const Window& window, const Shape& input) {
  expect(input.size() == 3, "it needs an image", input);
  for (const auto& pair : {window.size, window.stride, window.dilation}) {
    expect(std::ranges::min(pair) >= 1 && std::ranges::max(pair) <= limits::kImageSide,
           "a window's size, stride and dilation must be from 1 to 4096", {pair[0], pair[1]});
  }
  expect(std::ranges::min(window.pads) >= 0 && std::ranges::max(window.pads) <= limits::kImageSide,
         "padding must be from 0 to 4096", {window.pads.begin(), window.pads.end()});
}

Shape windowed_shape(const Node& node, const Shape& input) {
  const Window& window = node.window;
  check_window(window, input);
  Shape shape = input;
  for (int axis = 0; axis < 2; ++axis) {
    const std::int64_t extent = window.extent(axis);
    const std::int64_t padding = window.pads[axis] + window.pads[axis + 2];
    std::int64_t& side = shape[axis + 1];
    if (node.op == Op::conv_transpose) {
      side = (side - 1) * window.stride[axis] + extent - padding;
    } else {
      expect(side + padding >= extent, "its input must be at least as large as its window", input);
      side = (side + padding - extent) / window.stride[axis] + 1;
    }
  }
  if (node.op == Op::max_pool || node.op == Op::average_pool) return shape;
  expect(node.weights.size() == 2, "it needs a kernel and a bias", {std::ssize(node.weights)});
  const std::int64_t filters = shape[0] = size_of(node.weights[1].shape);
  expect(node.groups >= 1 && input[0] % node.groups == 0 && filters % node.groups == 0,
         "its groups must divide its channels", {node.groups, input[0], filters});
  const auto [height, width] = window.size;
  expect_weights(node, {node.op == Op::conv ? Shape{filters, input[0] / node.groups, height, width}
                                            : Shape{input[0], filters, height, width},
                        {filters}});
  return shape;
}

Shape broadcast_shape(Shape a, Shape b) {
  if (a.size() < b.size()) std::swap(a, b);
  for (std::size_t i = 1; i <= b.size(); ++i) {
    std::int64_t& side = a[a.size() - i];
    const std::int64_t other = b[b.size() - i];
    expect(side == other || side == 1 || other == 1,
           fmt::format("its inputs must broadcast with [{}]", fmt::join(a, ", ")), b);
    side = std::max(side, other);
  }
  return a;
}

Shape concat_shape(const Graph& graph, const Node& node) {
  Shape shape = graph.shape(node.inputs[0]);
  const std::int64_t axis = node.axes.at(0);
  for (std::size_t i = 1; i < node.inputs.size(); ++i) {
    Shape other = graph.shape(node.inputs[i]);
    expect(other.size() == shape.size(), "its inputs must have one rank", other);
    other[axis] = shape[axis] += other[axis];
    expect(other == shape, "its inputs must agree on all other axes", graph.shape(node.inputs[i]));
  }
  return shape;
}

Shape permuted(const Shape& shape, const Shape& order) {
  Shape axes(shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  expect(std::ranges::is_permutation(order, axes), "it must name each axis once", order);
  for (std::size_t i = 0; i < axes.size(); ++i) axes[i] = shape[order[i]];
  return axes;
}

Shape output_shape(const Graph& graph, const Node& node) {
  if (node.op == Op::constant) return node.weights.at(0).shape;
  expect(!node.inputs.empty(), "it needs an input", {});
  Shape shape = graph.shape(node.inputs[0]);
  const auto rank = std::ssize(shape);
  if (node.op == Op::mean || node.op == Op::max || node.op == Op::concat) {
    expect(!node.axes.empty() && std::ranges::min(node.axes) >= 0 &&
               std::ranges::max(node.axes) < rank,
           "its axes must lie within one sample", node.axes);
  }
  switch (node.op) {
    case Op::dense: {
      expect(rank > 0 && node.weights.size() == 2, "it needs a vector, a kernel and a bias", shape);
      const std::int64_t units = size_of(node.weights[1].shape);
      expect_weights(node, {{units, shape.back()}, {units}});
      shape.back() = units;
      return shape;
    }
    case Op::conv:
    case Op::conv_transpose:
    case Op::max_pool:
    case Op::average_pool: return windowed_shape(node, shape);
    case Op::batch_norm:
      expect(rank > 0, "it needs channels", shape);
      expect_weights(node, std::vector(4, Shape{shape[0]}));
      return shape;
    case Op::layer_norm:
      expect(rank > 0, "it needs a vector", shape);
      expect_weights(node, std::vector(2, Shape{shape.back()}));
      return shape;
    case Op::matmul: {
      const Shape other = graph.shape(node.inputs.back());
      expect(rank >= 2 && other.size() == shape.size() && other.end()[-2] == shape.back() &&
                 std::equal(shape.begin(), shape.end() - 2, other.begin()),
             fmt::format("its second input must fit [{}]", fmt::join(shape, ", ")), other);
      shape.back() = other.back();
      return shape;
    }
    case Op::mean:
    case Op::max:
      for (const std::int64_t axis : node.axes) shape[axis] = 1;
      return shape;
    case Op::add:
    case Op::subtract:
    case Op::multiply:
    case Op::divide:
    case Op::maximum:
    case Op::minimum: {
      expect(node.inputs.size() == 2, "it needs two inputs", {std::ssize(node.inputs)});
      const Shape result = broadcast_shape(shape, graph.shape(node.inputs[1]));
      // A lower rank would broadcast its batch axis against the other's channels.
      for (const Value input : node.inputs) {
        expect(
            graph.nodes()[input].op == Op::constant || graph.shape(input).size() == result.size(),
            "its inputs must have one rank", graph.shape(input));
      }
      return result;
    }
    case Op::concat: return concat_shape(graph, node);
    case Op::reshape:
      expect(size_of(node.shape) == size_of(shape),
             fmt::format("the new shape must have {} values", size_of(shape)), node.shape);
      return node.shape;
    case Op::transpose: return permuted(shape, node.axes);
    case Op::pad:
      expect(std::ssize(node.axes) == 2 * rank, "it must pad each axis twice", node.axes);
      for (int axis = 0; axis < 2 * rank; ++axis) {
        expect(node.axes[axis] > -kMostValues && node.axes[axis] < kMostValues,
               "its padding must be modest", node.axes);
        shape[axis % rank] += node.axes[axis];
      }
      return shape;
    default: return shape;
  }
}

}  // namespace

std::int64_t size_of(const Shape& shape) {
  expect(shape.size() <= limits::kRank, "a tensor may have 8 axes", {std::ssize(shape)});
  std::int64_t size = 1;
  for (const std::int64_t side : shape) {
    if (side < 1 || side > kMostValues / size) {
      expect(false, fmt::format("a tensor must have from 1 to {} values", kMostValues), shape);
    }
    size *= side;
  }
  return size;
}

Shape with_batch(Shape sample, std::int64_t batch) {
  sample.insert(sample.begin(), batch);
  return sample;
}

Weight Weight::filled(Shape shape, float value) {
  const std::int64_t size = size_of(shape);
  return {std::move(shape), std::vector(size, value)};
}

Weight Weight::transposed(const Shape& order) const {
  Weight result = filled(permuted(shape, order), 0);
  at::from_blob(result.values.data(), result.shape)
      .copy_(at::from_blob(const_cast<float*>(values.data()), shape).permute(order));
  return result;
}

void Window::pad_same(const Shape& input, bool odd_pixel_first) {
  check_window(*this, input);
  for (int axis = 0; axis < 2; ++axis) {
    const std::int64_t side = input[axis + 1];
    const std::int64_t steps = (side + stride[axis] - 1) / stride[axis];
    const std::int64_t total =
        std::max<std::int64_t>(0, (steps - 1) * stride[axis] + extent(axis) - side);
    pads[axis] = odd_pixel_first ? total - total / 2 : total / 2;
    pads[axis + 2] = total - pads[axis];
  }
}

Graph::Graph(Shape input) {
  size_of(input);
  nodes_.push_back({.shape = std::move(input), .name = "input"});
}

Value Graph::add(Node node) {
  expect(nodes_.size() < limits::kLayers,
         fmt::format("a model may have {} operations", limits::kLayers), {std::ssize(nodes_) + 1});
  for (const Weight& weight : node.weights) {
    expect(size_of(weight.shape) == std::ssize(weight.values), "a weight must be complete",
           weight.shape);
  }
  expect(node.op == Op::constant ||
             std::ranges::any_of(node.inputs,
                                 [&](Value x) { return nodes_.at(x).op != Op::constant; }),
         "it must depend on the input", {});
  node.shape = output_shape(*this, node);
  size_of(node.shape);
  node.name = fmt::format("{}:{}", nodes_.size(), node.name);
  nodes_.push_back(std::move(node));
  return static_cast<Value>(nodes_.size()) - 1;
}

Value Graph::apply(Op op, Value x, float alpha, float beta) {
  return add({.op = op, .inputs = {x}, .alpha = alpha, .beta = beta});
}

Value Graph::combine(Op op, Value a, Value b) { return add({.op = op, .inputs = {a, b}}); }

Value Graph::constant(Weight value) {
  return add({.op = Op::constant, .weights = {std::move(value)}});
}

Value Graph::affine(Value x, float scale, float shift) {
  if (scale != 1) x = combine(Op::multiply, x, constant({{}, {scale}}));
  return shift == 0 ? x : combine(Op::add, x, constant({{}, {shift}}));
}

Value Graph::reshape(Value x, Shape shape) {
  if (const auto free = std::ranges::find(shape, -1); free != shape.end()) {
    *free = 1;
    *free = size_of(this->shape(x)) / size_of(shape);
  }
  return shape == this->shape(x)
             ? x
             : add({.op = Op::reshape, .inputs = {x}, .shape = std::move(shape)});
}

Value Graph::transpose(Value x, Shape order) {
  // Moving only axes of extent 1 leaves the values in place.
  const Shape shape = permuted(this->shape(x), order);
  Shape moved = order;
  std::erase_if(moved, [&](std::int64_t axis) { return this->shape(x)[axis] == 1; });
  if (std::ranges::is_sorted(moved)) return reshape(x, shape);
  return add({.op = Op::transpose, .inputs = {x}, .axes = std::move(order)});
}

void Graph::add_output(Value value) {
  add_output(fmt::format("output_{}", outputs_.size()), value);
}

Value Graph::append(const Graph& other, Value x, Value result) {
  std::vector<bool> needed(result + 1);
  needed.back() = true;
  for (Value value = result; value > 0; --value) {
    if (!needed[value]) continue;
    for (const Value input : other.nodes_[value].inputs) needed[input] = true;
  }
  std::vector<Value> copies(needed.size(), reshape(x, other.shape(kInput)));
  for (Value value = 1; value <= result; ++value) {
    if (!needed[value]) continue;
    Node node = other.nodes_[value];
    for (Value& input : node.inputs) input = copies[input];
    node.name.erase(0, node.name.find(':') + 1);
    copies[value] = add(std::move(node));
  }
  return copies.back();
}

}  // namespace faultline::oracle
