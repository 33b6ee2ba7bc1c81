#include "oracle/graph/compose.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

namespace faultline::oracle {

Shape swapped_axes(std::size_t rank, std::int64_t a, std::int64_t b) {
  Shape order(rank);
  if (std::min(a, b) < 0 || std::max(a, b) >= std::ssize(order))
    throw GraphError("its axis must lie within one sample");
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[a], order[b]);
  return order;
}

Value along_axis(Graph& graph, Node node, Value x, std::int64_t axis, std::int64_t own) {
  const Shape order = swapped_axes(graph.shape(x).size(), axis, own);
  node.inputs = {graph.transpose(x, order)};
  return graph.transpose(graph.add(std::move(node)), order);
}

Value softmax_along(Graph& graph, Op op, Value x, std::int64_t axis) {
  return along_axis(graph, {.op = op}, x, axis, std::ssize(graph.shape(x)) - 1);
}

Value weighted(Graph& graph, Node node, Weight kernel, std::optional<Weight> bias) {
  if (kernel.shape.size() != (node.op == Op::dense ? 2 : 4))
    throw GraphError("its kernel has the wrong number of axes");
  if (node.op != Op::dense) node.window.size = {kernel.shape[2], kernel.shape[3]};
  if (!bias) bias = Weight::filled({kernel.shape[node.op == Op::conv_transpose ? 1 : 0]}, 0);
  bias->shape = {size_of(bias->shape)};
  node.weights = {std::move(kernel), std::move(*bias)};
  return graph.add(std::move(node));
}

Value reduced(Graph& graph, Op op, Value x, const Shape& axes, bool keep_axes) {
  const Value result = graph.add({.op = op, .inputs = {x}, .axes = axes});
  const Shape full = graph.shape(result);
  Shape shape;
  for (std::int64_t axis = 0; axis < std::ssize(full); ++axis) {
    if (keep_axes || std::ranges::count(axes, axis) == 0) shape.push_back(full[axis]);
  }
  return graph.reshape(result, shape);
}

Shape sample_order(Shape order) {
  const auto rank = std::ssize(order);
  for (std::int64_t& axis : order) axis += axis < 0 ? rank - 1 : -1;
  if (order.empty() || order[0] != -1) throw GraphError("it must keep the batch axis first");
  return {order.begin() + 1, order.end()};
}

Value sliced(Graph& graph, Value x, std::int64_t axis, std::int64_t start, std::int64_t end,
             std::int64_t step) {
  Shape shape = graph.shape(x);
  const auto rank = std::ssize(shape);
  if (axis < 0 || axis >= rank || step < 1 || step > shape[axis])
    throw GraphError("it must step forwards within one sample");
  const std::int64_t side = shape[axis];
  for (std::int64_t* bound : {&start, &end})
    *bound = std::clamp<std::int64_t>(*bound < 0 ? *bound + side : *bound, 0, side);
  const auto crop = [&](std::int64_t along, std::int64_t before, std::int64_t after) {
    Shape pads(2 * graph.shape(x).size());
    pads[along] = -before;
    pads[along + pads.size() / 2] = -after;
    if (before != 0 || after != 0) x = graph.add({.op = Op::pad, .inputs = {x}, .axes = pads});
  };
  shape[axis] = (end - start + step - 1) / step;
  crop(axis, start, side - start - shape[axis] * step);
  if (step == 1) return x;
  // Every step-th value is the first of a group of that many.
  Shape grouped = shape;
  grouped.insert(grouped.begin() + axis + 1, step);
  x = graph.reshape(x, grouped);
  crop(axis + 1, 0, step - 1);
  return graph.reshape(x, shape);
}

Value slice_at(Graph& graph, Value x, std::int64_t axis, std::int64_t index) {
  return sliced(graph, x, axis, index, index == -1 ? INT32_MAX : index + 1, 1);
}

Value resampled(Graph& graph, Value image, const Matrix& down, const Matrix& across) {
  for (const auto& [filter, axis] : {std::pair(&down, 1), std::pair(&across, 2)}) {
    if (filter->rows() == filter->cols() && filter->isIdentity()) continue;
    const Weight kernel{{filter->rows(), filter->cols()},
                        {filter->data(), filter->data() + filter->size()}};
    image = along_axis(
        graph,
        {.op = Op::dense, .weights = {kernel, Weight::filled({filter->rows()}, 0)}, .fixed = true},
        image, axis, 2);
  }
  return image;
}

void pad_to_reach(Window& window, const Shape& input, const Shape& output) {
  for (int axis = 0; axis < 2; ++axis) {
    const std::int64_t needed =
        (output.at(axis + 1) - 1) * window.stride[axis] + window.extent(axis);
    window.pads[axis + 2] =
        std::max(window.pads[axis + 2], needed - input.at(axis + 1) - window.pads[axis]);
  }
}

Value average_with_padding(Graph& graph, Value image, Window window) {
  const auto [top, left, bottom, right] = std::exchange(window.pads, {});
  if (top + left + bottom + right > 0)
    image = graph.add({.op = Op::pad, .inputs = {image}, .axes = {0, top, left, 0, bottom, right}});
  return graph.add({.op = Op::average_pool, .inputs = {image}, .window = window});
}

Value gelu(Graph& graph, Value x, bool approximate) {
  if (approximate) {
    const float slope = std::sqrt(2 / std::numbers::pi_v<float>);
    const Value factor = graph.affine(graph.combine(Op::multiply, x, x), 0.044715F * slope, slope);
    const Value step = graph.apply(Op::tanh, graph.combine(Op::multiply, x, factor));
    return graph.combine(Op::multiply, x, graph.affine(step, 0.5F, 0.5F));
  }
  // ONNX Runtime makes one operator of exactly these.
  const Value scaled =
      graph.combine(Op::divide, x, graph.constant({{}, {std::numbers::sqrt2_v<float>}}));
  const Value step = graph.affine(graph.apply(Op::erf, scaled), 1, 1);
  return graph.affine(graph.combine(Op::multiply, x, step), 0.5F, 0);
}

Value hard_sigmoid(Graph& graph, Value x, float slope, float offset) {
  return graph.apply(Op::clip, graph.affine(x, slope, offset), 0, 1);
}

Value hard_swish(Graph& graph, Value x) {
  return graph.combine(Op::multiply, x, hard_sigmoid(graph, x));
}

std::optional<Value> common_activation(Graph& graph, Value x, std::string_view name) {
  if (name == "relu") return graph.apply(Op::relu, x);
  if (name == "relu6") return graph.apply(Op::clip, x, 0, 6);
  if (name == "sigmoid") return graph.apply(Op::sigmoid, x);
  if (name == "softplus") return graph.apply(Op::softplus, x);
  if (name == "tanh") return graph.apply(Op::tanh, x);
  if (name == "selu") return graph.affine(graph.apply(Op::elu, x, 1.6732632F), 1.0507010F, 0);
  if (name == "silu" || name == "swish")
    return graph.combine(Op::multiply, x, graph.apply(Op::sigmoid, x));
  if (name == "mish")
    return graph.combine(Op::multiply, x, graph.apply(Op::tanh, graph.apply(Op::softplus, x)));
  return {};
}

Value prelu(Graph& graph, Value x, Value slopes) {
  const Value positive = graph.apply(Op::relu, x);
  return graph.combine(
      Op::add, positive,
      graph.combine(Op::multiply, graph.combine(Op::subtract, x, positive), slopes));
}

Value standardised(Graph& graph, Value x, const Shape& axes, float epsilon) {
  const Value centred = graph.combine(Op::subtract, x, reduced(graph, Op::mean, x, axes, true));
  const Value variance =
      reduced(graph, Op::mean, graph.combine(Op::multiply, centred, centred), axes, true);
  return graph.combine(Op::divide, centred,
                       graph.apply(Op::sqrt, graph.affine(variance, 1, epsilon)));
}

Value group_norm(Graph& graph, Value x, std::int64_t groups, float epsilon,
                 const std::optional<Weight>& scale, const std::optional<Weight>& shift) {
  const Shape shape = graph.shape(x);
  if (shape.empty()) throw GraphError("it needs channels");
  const auto by_channel = [&](Weight weight) {
    weight.shape.resize(shape.size(), 1);
    return graph.constant(std::move(weight));
  };
  x = graph.reshape(standardised(graph, graph.reshape(x, {groups, -1}), {1}, epsilon), shape);
  if (scale) x = graph.combine(Op::multiply, x, by_channel(*scale));
  return shift ? graph.combine(Op::add, x, by_channel(*shift)) : x;
}

Value summed(Graph& graph, Value x, const Shape& axes, bool keep_axes) {
  const Value mean = reduced(graph, Op::mean, x, axes, keep_axes);
  const std::int64_t count = size_of(graph.shape(x)) / size_of(graph.shape(mean));
  return graph.affine(mean, static_cast<float>(count), 0);
}

Value length_along(Graph& graph, Value x, const Shape& axes, bool keep_axes) {
  // A root has no gradient at zero.
  return graph.apply(Op::sqrt,
                     graph.affine(summed(graph, power(graph, x, 2), axes, keep_axes), 1, 1e-30F));
}

Value power(Graph& graph, Value x, float exponent) {
  if (exponent == 0.5F) return graph.apply(Op::sqrt, x);
  if (exponent == 2 || exponent == 3)
    return graph.combine(Op::multiply, x, power(graph, x, exponent - 1));
  if (exponent != 1) throw GraphError("its exponent must be 0.5, 1, 2 or 3");
  return x;
}

Value concatenated(Graph& graph, std::vector<Value> parts, std::int64_t axis) {
  const auto is_constant = [&](Value part) { return graph.nodes()[part].op == Op::constant; };
  const auto live = std::ranges::find_if_not(parts, is_constant);
  if (live == parts.end()) throw GraphError("it must depend on the input");
  const Value model = *live;
  for (Value& part : parts) {
    if (!is_constant(part)) continue;
    // Adding it to zeros gives it a batch axis.
    Shape all(graph.shape(model).size());
    std::iota(all.begin(), all.end(), 0);
    part = graph.combine(Op::add, graph.affine(reduced(graph, Op::mean, model, all, true), 0, 0),
                         part);
  }
  return graph.add({.op = Op::concat, .inputs = std::move(parts), .axes = {axis}});
}

Value attention(Graph& graph, Value query, Value key, Value value, std::optional<float> scale) {
  const Shape shape = graph.shape(key);
  const Value keys = graph.transpose(
      key, swapped_axes(shape.size(), std::ssize(shape) - 2, std::ssize(shape) - 1));
  const Value scores =
      graph.affine(graph.combine(Op::matmul, query, keys),
                   scale.value_or(1 / std::sqrt(static_cast<float>(shape.back()))), 0);
  return graph.combine(Op::matmul, graph.apply(Op::softmax, scores), value);
}

Value on_image(Graph& graph, Value x, BatchAxis batch, const std::function<Value(Value)>& add) {
  if (batch == BatchAxis::first) return add(x);
  const Shape shape = graph.shape(x);
  if (shape.empty() || shape[0] != 1) throw GraphError("it must keep the batch axis");
  const Value result = add(graph.reshape(x, {shape.begin() + 1, shape.end()}));
  return graph.reshape(result, with_batch(graph.shape(result), 1));
}

}  // namespace faultline::oracle
