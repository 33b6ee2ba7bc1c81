#include "oracle/graph/torch_graph.hpp"

#include <ATen/ops/avg_pool2d.h>
#include <ATen/ops/batch_norm.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/conv_transpose2d.h>
#include <ATen/ops/dropout.h>
#include <ATen/ops/elu.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/leaky_relu.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/max_pool2d.h>
#include <ATen/ops/ones_like.h>
#include <ATen/ops/pixel_shuffle.h>
#include <ATen/ops/pixel_unshuffle.h>
#include <ATen/ops/softplus.h>

#include <limits>

namespace faultline::oracle {
namespace {

at::Tensor copy_of(const float* values, const Shape& shape) {
  return at::from_blob(const_cast<float*>(values), shape, at::kFloat)
      .to(compute_device(), at::kFloat, false, true);
}

/// Kernels are vectorised only where a value and its gradient are laid out alike.
at::Tensor channels_last(const at::Tensor& x) {
  return x.dim() == 4 && x.is_cpu() ? x.contiguous(at::MemoryFormat::ChannelsLast) : x;
}

/// LibTorch's windows pad evenly, so uneven padding is added beforehand.
bool pads_evenly(const Window& window) {
  return window.pads[0] == window.pads[2] && window.pads[1] == window.pads[3];
}

at::Tensor padded(const at::Tensor& x, const Window& window, float value) {
  const auto [top, left, bottom, right] = window.pads;
  return window.pads == Window{}.pads ? x
                                      : at::constant_pad_nd(x, {left, right, top, bottom}, value);
}

/// A GAN's 4x4 layer with stride 2 that reads or writes the image. On so few channels, a CPU runs
/// it faster as a 2x2 layer on blocks of 2x2 pixels.
bool runs_on_blocks(const Node& node, const at::Tensor& x, const at::Tensor& kernel) {
  const auto& [size, stride, dilation, pads] = node.window;
  using Pair = Window::Pair;
  return x.is_cpu() && kernel.size(1) <= 3 && node.groups == 1 && size == Pair{4, 4} &&
         stride == Pair{2, 2} && dilation == Pair{1, 1} &&
         pads == std::array<std::int64_t, 4>{1, 1, 1, 1} &&
         (node.op == Op::conv_transpose || (x.size(2) % 2 == 0 && x.size(3) % 2 == 0));
}

at::Tensor convolve_blocks(Op op, const at::Tensor& x, const at::Tensor& kernel,
                           const at::Tensor& bias) {
  const at::Tensor blocks = at::pixel_unshuffle(kernel, 2);
  if (op == Op::conv)
    return at::conv2d(channels_last(at::pixel_unshuffle(at::constant_pad_nd(x, {1, 1, 1, 1}), 2)),
                      channels_last(blocks), bias);
  const at::Tensor generated = at::conv2d(x, channels_last(blocks.flip({2, 3}).transpose(0, 1)),
                                          bias.repeat_interleave(4), 1, 1);
  return at::constant_pad_nd(at::pixel_shuffle(generated, 2), {-1, -1, -1, -1});
}

at::Tensor convolve(const Node& node, const at::Tensor& x, const at::Tensor& kernel,
                    const at::Tensor& bias) {
  if (runs_on_blocks(node, x, kernel)) return convolve_blocks(node.op, x, kernel, bias);
  const Window& window = node.window;
  const auto [top, left, bottom, right] = window.pads;
  const bool even = pads_evenly(window);
  const Shape padding = even ? Shape{top, left} : Shape{0, 0};
  if (node.op == Op::conv) {
    return at::conv2d(even ? x : padded(x, window, 0), kernel, bias, window.stride, padding,
                      window.dilation, node.groups);
  }
  // oneDNN has only a slow reference kernel for the gradient of this layer's bias.
  const at::Tensor y =
      at::conv_transpose2d(x, kernel, {}, window.stride, padding, 0, 1, window.dilation)
          .add_(bias.view({-1, 1, 1}));
  return even ? y : at::constant_pad_nd(y, {-left, -right, -top, -bottom});
}

at::Tensor average_pool(const at::Tensor& x, const Window& window) {
  const auto pool = [&](const at::Tensor& y) {
    return at::avg_pool2d(padded(y, window, 0), window.size, window.stride);
  };
  return window.pads == Window{}.pads ? pool(x) : pool(x).div(pool(at::ones_like(x)));
}

}  // namespace

at::Device& compute_device() {
  static at::Device device(at::kCPU);
  return device;
}

at::Tensor to_tensor(const Matrix& rows, Shape shape) {
  return copy_of(rows.data(), with_batch(std::move(shape), rows.rows()));
}

Matrix to_matrix(const at::Tensor& tensor) {
  const at::Tensor rows =
      tensor.detach().to(at::kCPU, at::kFloat).reshape({tensor.size(0), -1}).contiguous();
  return Eigen::Map<const Matrix>(rows.const_data_ptr<float>(), rows.size(0), rows.size(1));
}

at::Tensor to_tensor(const std::vector<int>& labels) {
  return at::from_blob(const_cast<int*>(labels.data()), {std::ssize(labels)}, at::kInt)
      .to(compute_device(), at::kLong);
}

at::Tensor from_weight(const Weight& weight) { return copy_of(weight.values.data(), weight.shape); }

Weight to_weight(const at::Tensor& tensor) {
  const at::Tensor values = tensor.detach().to(at::kCPU, at::kFloat).contiguous();
  const auto* first = values.const_data_ptr<float>();
  return {values.sizes().vec(), {first, first + values.numel()}};
}

TorchGraph::TorchGraph(Graph graph, bool reduced_precision)
    : graph_(std::move(graph)), compute_type_(reduced_precision ? at::kBFloat16 : at::kFloat) {
  for (const Node& node : graph_.nodes()) {
    std::vector<at::Tensor>& tensors = weights_.emplace_back();
    for (const Weight& weight : node.weights) {
      at::Tensor tensor = from_weight(weight);
      // Channels-last kernels make the activations channels-last, which is several times faster.
      // On a GPU that holds only for bfloat16.
      if (tensor.dim() == 4 && (tensor.is_cpu() || reduced_precision))
        tensor = tensor.clone(at::MemoryFormat::ChannelsLast);
      if (node.op != Op::constant && !node.fixed && !node.frozen && tensors.size() < 2)
        parameters_.push_back(tensor);
      tensors.push_back(tensor);
    }
  }
}

void TorchGraph::set_trainable(bool trainable) {
  for (const at::Tensor& parameter : parameters_) parameter.requires_grad_(trainable);
}

std::vector<at::Tensor> TorchGraph::weights() const {
  std::vector<at::Tensor> all;
  for (const auto& tensors : weights_) all.insert(all.end(), tensors.begin(), tensors.end());
  return all;
}

at::Tensor TorchGraph::run_node(Value value, const std::vector<at::Tensor>& values,
                                bool training) const {
  const Node& node = graph_.nodes()[value];
  const std::vector<at::Tensor>& weights = weights_[value];
  if (node.op == Op::constant) return weights[0];
  const at::Tensor& x = values[node.inputs.front()];
  const at::Tensor& y = values[node.inputs.back()];
  const auto cast = [&](const at::Tensor& tensor) { return tensor.to(compute_type_); };
  Shape axes = node.axes;
  for (std::int64_t& axis : axes) ++axis;
  const Window& window = node.window;
  switch (node.op) {
    case Op::dense: return at::linear(cast(x), cast(weights[0]), cast(weights[1]));
    case Op::conv:
    case Op::conv_transpose: return convolve(node, cast(x), cast(weights[0]), cast(weights[1]));
    case Op::batch_norm:
      return at::batch_norm(channels_last(x), weights[0], weights[1], weights[2], weights[3],
                            training && !node.frozen, 0.1, node.alpha, true);
    case Op::layer_norm:
      return at::layer_norm(x.to(at::kFloat), {node.shape.back()}, weights[0], weights[1],
                            node.alpha);
    case Op::matmul: return cast(x).matmul(cast(y));
    case Op::dropout: return at::dropout(x, node.alpha, training);
    case Op::max_pool:
      return at::max_pool2d(padded(x, window, -std::numeric_limits<float>::infinity()), window.size,
                            window.stride, 0, window.dilation);
    case Op::average_pool: return average_pool(x, window);
    case Op::mean: return x.mean(axes, true);
    case Op::max: return x.amax(axes, true);
    case Op::relu: return x.relu();
    case Op::leaky_relu: return at::leaky_relu(x, node.alpha);
    case Op::elu: return at::elu(x, node.alpha);
    case Op::clip: return x.clamp(node.alpha, node.beta);
    case Op::quantise: {
      const at::Tensor steps = x.to(at::kFloat).div(node.alpha).clamp(node.axes[0], node.axes[1]);
      return (steps.requires_grad() ? steps.add(steps.round().sub(steps).detach()) : steps.round_())
          .mul(node.alpha);
    }
    case Op::sigmoid: return x.to(at::kFloat).sigmoid();
    case Op::tanh: return x.tanh();
    case Op::softplus: return at::softplus(x);
    case Op::erf: return x.erf();
    case Op::sqrt: return x.sqrt();
    case Op::log: return x.log();
    case Op::softmax: return x.softmax(-1, at::kFloat);
    case Op::log_softmax: return x.log_softmax(-1, at::kFloat);
    case Op::add: return x.add(y);
    case Op::subtract: return x.sub(y);
    case Op::multiply: return x.mul(y);
    case Op::divide: return x.div(y);
    case Op::maximum: return x.maximum(y);
    case Op::minimum: return x.minimum(y);
    case Op::concat: {
      std::vector<at::Tensor> parts;
      parts.reserve(node.inputs.size());
      for (const Value input : node.inputs) parts.push_back(values[input]);
      return at::cat(parts, axes[0]);
    }
    case Op::reshape:
      if (x.dim() == 4 && x.requires_grad() && !x.is_contiguous() &&
          x.is_contiguous(at::MemoryFormat::ChannelsLast))
        x.register_hook(channels_last);
      return x.reshape(with_batch(node.shape, x.size(0)));
    case Op::transpose: return x.permute(with_batch(axes, 0));
    case Op::pad: {
      Shape last_axis_first;
      for (std::size_t axis = node.shape.size(); axis-- > 0;) {
        last_axis_first.push_back(node.axes[axis]);
        last_axis_first.push_back(node.axes[axis + node.shape.size()]);
      }
      return at::constant_pad_nd(x, last_axis_first);
    }
    default: throw std::logic_error("a second input in a graph");
  }
}

std::vector<at::Tensor> TorchGraph::trace(const at::Tensor& input, bool training) const {
  std::vector<at::Tensor> values{input};
  for (std::size_t i = 1; i < weights_.size(); ++i) {
    values.push_back(run_node(static_cast<Value>(i), values, training));
  }
  return values;
}

std::vector<at::Tensor> TorchGraph::forward(const at::Tensor& input, bool training) const {
  const std::vector<Node>& nodes = graph_.nodes();
  std::vector<int> uses_left(nodes.size());
  for (const auto& [name, value] : graph_.outputs()) ++uses_left[value];
  for (const Node& node : nodes) {
    for (const Value value : node.inputs) ++uses_left[value];
  }
  std::vector<at::Tensor> values{input};
  for (std::size_t i = 1; i < nodes.size(); ++i) {
    values.push_back(run_node(static_cast<Value>(i), values, training));
    for (const Value value : nodes[i].inputs) {
      if (--uses_left[value] == 0) values[value].reset();
    }
  }
  std::vector<at::Tensor> outputs;
  for (const auto& [name, value] : graph_.outputs())
    outputs.push_back(values[value].to(at::kFloat));
  return outputs;
}

Graph TorchGraph::snapshot() const {
  Graph graph = graph_;
  for (Value node = 0; node < std::ssize(weights_); ++node) {
    for (std::size_t i = 0; i < weights_[node].size(); ++i)
      graph.weight_values(node, i) = to_weight(weights_[node][i]).values;
  }
  return graph;
}

}  // namespace faultline::oracle
