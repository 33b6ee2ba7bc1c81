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

Value resampled(Graph& graph, Value image, const Matrix& down, const Matrix& across) {
  for (const auto& [filter, axis] : {std::pair(&down, 1), std::pair(&across, 2)}) {
    if (filter->rows() == filter->cols()) continue;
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
    const std::int64_t needed = (output.at(axis + 1) - 1) * window.stride[axis] +
                                window.dilation[axis] * (window.size[axis] - 1) + 1;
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
  Value step = 0;
  if (approximate) {
    const float slope = std::sqrt(2 / std::numbers::pi_v<float>);
    const Value factor = graph.affine(graph.combine(Op::multiply, x, x), 0.044715F * slope, slope);
    step = graph.apply(Op::tanh, graph.combine(Op::multiply, x, factor));
  } else {
    step = graph.apply(Op::erf, graph.affine(x, 1 / std::numbers::sqrt2_v<float>, 0));
  }
  return graph.combine(Op::multiply, x, graph.affine(step, 0.5F, 0.5F));
}

Value hard_sigmoid(Graph& graph, Value x, float slope, float offset) {
  return graph.apply(Op::clip, graph.affine(x, slope, offset), 0, 1);
}

Value hard_swish(Graph& graph, Value x) {
  return graph.combine(Op::multiply, x, hard_sigmoid(graph, x));
}

Value mish(Graph& graph, Value x) {
  return graph.combine(Op::multiply, x, graph.apply(Op::tanh, graph.apply(Op::softplus, x)));
}

Value selu(Graph& graph, Value x) {
  return graph.affine(graph.apply(Op::elu, x, 1.6732632F), 1.0507010F, 0);
}

Value silu(Graph& graph, Value x) {
  return graph.combine(Op::multiply, x, graph.apply(Op::sigmoid, x));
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

}  // namespace faultline::oracle
