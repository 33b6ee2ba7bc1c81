#include "oracle/importers/torch_recorder.hpp"

#include <ATen/record_function.h>
#include <c10/util/ScopeExit.h>
#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <utility>

#include "core/text.hpp"
#include "oracle/graph/torch_graph.hpp"

namespace faultline::oracle {
namespace {

/// One outermost operator call. Holding its tensors keeps their addresses from being reused.
struct Call {
  std::string name;  ///< Without "aten::" and the mark of in-place work.
  std::vector<c10::IValue> arguments;
  std::vector<c10::IValue> results;
};

struct Recording {
  std::vector<Call> calls;
  int depth = 0;
};
// LibTorch's callbacks are plain functions, so they can reach no other state.
thread_local Recording* recording = nullptr;

/// The interpreter shows its whole stack; a call's own values are on top.
template <class Stack>
std::vector<c10::IValue> last_of(const Stack& stack, std::size_t count) {
  return std::vector<c10::IValue>(stack.end() - std::min(count, stack.size()), stack.end());
}

std::unique_ptr<at::ObserverContext> on_entry(const at::RecordFunction& call) {
  if (recording != nullptr && recording->depth++ == 0) {
    std::string_view name = call.name();
    if (name.starts_with("aten::")) name.remove_prefix(6);
    if (name.ends_with('_')) name.remove_suffix(1);
    recording->calls.push_back({std::string(name), last_of(call.inputs(), call.num_inputs()), {}});
  }
  return nullptr;
}

void on_exit(const at::RecordFunction& call, at::ObserverContext* /*context*/) {
  if (recording != nullptr && --recording->depth == 0)
    recording->calls.back().results = last_of(call.outputs(), call.num_outputs());
}

class TorchTranslator {
 public:
  TorchTranslator(const at::Tensor& input, BatchAxis batch_axis)
      : graph(input.sizes().slice(1).vec()),
        batch_(input.size(0)),
        batch_axis_(batch_axis),
        skipped_(batch_axis == BatchAxis::first ? 1 : 0),
        values_{{input.unsafeGetTensorImpl(),
                 graph.reshape(Graph::kInput, input.sizes().slice(skipped_).vec())}} {}

  void add(const Call& call) {
    call_ = &call;
    if (is_one_of(call.name, {"chunk", "split", "split_with_sizes", "unbind"}) && is_live_first())
      return add_split();
    if (call.results.empty() || !call.results[0].isTensor() ||
        std::ranges::none_of(call.arguments,
                             [&](const c10::IValue& argument) { return is_live(argument); })) {
      if (is_live_first() && !is_one_of(call.name, {"size", "dim", "numel"})) throw unknown();
      return;
    }
    try {
      const Value result = translate(call.name);
      values_[call.results[0].toTensor().unsafeGetTensorImpl()] = result;
    } catch (const c10::Error&) {
      throw unknown();
    } catch (const std::out_of_range&) {
      throw unknown();
    }
  }

  [[nodiscard]] Value value(const c10::IValue& tensor) const {
    if (!tensor.isTensor() || !is_live(tensor))
      throw GraphError("a tensor that it needs is not computed from the image");
    return values_.at(tensor.toTensor().unsafeGetTensorImpl());
  }

  Graph graph;

 private:
  [[nodiscard]] GraphError unknown() const {
    return GraphError{
        fmt::format("operator {}: it has no counterpart with gradients", quote(call_->name))};
  }
  /// Whether it depends on the image.
  [[nodiscard]] bool is_live(const c10::IValue& argument) const {
    const auto live = [&](const c10::IValue& part) {
      return part.isTensor() && values_.contains(part.toTensor().unsafeGetTensorImpl());
    };
    return argument.isList() ? std::ranges::any_of(argument.toListRef(), live) : live(argument);
  }
  [[nodiscard]] bool is_live_first() const {
    return !call_->arguments.empty() && is_live(call_->arguments[0]);
  }

  [[nodiscard]] const c10::IValue& at(std::size_t position) const {
    return call_->arguments.at(position);
  }
  [[nodiscard]] Value x() const { return value(at(0)); }
  [[nodiscard]] std::int64_t rank() const { return std::ssize(graph.shape(x())); }
  [[nodiscard]] Shape axes(std::size_t position) const {
    Shape listed = at(position).toIntVector();
    for (std::int64_t& one : listed) one = sample_axis(one, rank());
    return listed;
  }
  [[nodiscard]] std::int64_t sample_axis(std::int64_t axis, std::int64_t rank) const {
    return axis < 0 ? axis + rank : axis - skipped_;
  }
  [[nodiscard]] std::int64_t axis(std::size_t position) const {
    return sample_axis(at(position).toInt(), rank());
  }
  [[nodiscard]] float real(std::size_t position, float fallback = 0) const {
    return at(position).isNone() ? fallback : at(position).toScalar().toFloat();
  }
  [[nodiscard]] Window::Pair pair(std::size_t position, Window::Pair fallback = {1, 1}) const {
    const Shape values = at(position).toIntVector();
    return values.empty() ? fallback : std::array{values.front(), values.back()};
  }
  [[nodiscard]] std::optional<Weight> optional_weight(std::size_t position) const {
    if (!at(position).isTensor() || !at(position).toTensor().defined()) return {};
    if (is_live(at(position))) throw unknown();
    return to_weight(at(position).toTensor());
  }
  [[nodiscard]] Weight weight(std::size_t position) const {
    if (auto found = optional_weight(position)) return *found;
    throw unknown();
  }
  [[nodiscard]] Shape output_shape() const {
    Shape shape = call_->results[0].toTensor().sizes().vec();
    if (skipped_ == 0) return shape;
    if (shape.empty() || shape[0] != batch_) throw GraphError("it must keep the batch axis");
    return {shape.begin() + 1, shape.end()};
  }

  Value operand(std::size_t position) {
    if (is_live(at(position))) return value(at(position));
    Weight constant = at(position).isTensor() ? weight(position) : Weight{{}, {real(position)}};
    if (constant.shape.size() > output_shape().size()) constant.shape.erase(constant.shape.begin());
    return graph.constant(std::move(constant));
  }

  void add_split() {
    const std::int64_t along = axis(call_->arguments.size() - 1);
    std::int64_t start = 0;
    for (const at::Tensor& part : call_->results.at(0).toTensorVector()) {
      const std::int64_t end = start + (call_->name == "unbind" ? 1 : part.size(along + skipped_));
      const Value slice = sliced(graph, x(), along, std::exchange(start, end), end, 1);
      values_[part.unsafeGetTensorImpl()] =
          graph.reshape(slice, part.sizes().slice(skipped_).vec());
    }
  }

  /// Every convolution has its stride, padding and dilation at positions 3 to 5.
  Value convolution(Value image, std::size_t groups_position) {
    const Weight kernel = weight(1);
    Window window{
        .size = {kernel.shape.at(2), kernel.shape.at(3)}, .stride = pair(3), .dilation = pair(5)};
    if (!at(4).isString()) {
      window.pads = {pair(4)[0], pair(4)[1], pair(4)[0], pair(4)[1]};
    } else if (at(4).toStringRef() == "same") {
      window.pad_same(graph.shape(image));
    }
    return weighted(graph,
                    {.op = Op::conv,
                     .inputs = {image},
                     .window = window,
                     .groups = at(groups_position).toInt()},
                    kernel, optional_weight(2));
  }

  Value pooling(Op op, Value image) {
    const auto [down, across] = pair(3, {0, 0});
    Window window{
        .size = pair(1), .stride = pair(2, pair(1)), .pads = {down, across, down, across}};
    if (op == Op::max_pool) window.dilation = pair(4);
    if (op == Op::average_pool && at(5).toBool() && down + across > 0)
      return average_with_padding(graph, image, window);
    pad_to_reach(window, graph.shape(image), image_shape());
    return graph.add({.op = op, .inputs = {image}, .window = window});
  }

  [[nodiscard]] Shape image_shape() const {
    return call_->results[0].toTensor().sizes().slice(1).vec();
  }

  Value adaptive_pooling(Value image) {
    const Shape input = graph.shape(image);
    const Shape output = image_shape();
    if (output.at(1) * output.at(2) == 1)
      return reduced(graph, call_->name == "adaptive_max_pool2d" ? Op::max : Op::mean, image,
                     {1, 2}, true);
    const auto averages = [&](int along) {
      const std::int64_t from = input.at(along);
      const std::int64_t to = output[along];
      Matrix matrix = Matrix::Zero(to, from);
      for (Index row = 0; row < to; ++row) {
        const Index first = row * from / to;
        const Index count = ((row + 1) * from + to - 1) / to - first;
        matrix.row(row).segment(first, count).setConstant(1 / static_cast<float>(count));
      }
      return matrix;
    };
    if (call_->name == "adaptive_max_pool2d") throw unknown();
    return resampled(graph, image, averages(1), averages(2));
  }

  Value batch_norm(Value image) {
    const Shape channels{graph.shape(image).at(0)};
    return graph.add({.op = Op::batch_norm,
                      .inputs = {image},
                      .weights = {optional_weight(1).value_or(Weight::filled(channels, 1)),
                                  optional_weight(2).value_or(Weight::filled(channels, 0)),
                                  weight(3), weight(4)},
                      .alpha = real(7)});
  }

  Value layer_norm() {
    Shape axes = at(1).toIntVector();
    std::iota(axes.begin(), axes.end(), rank() - std::ssize(axes));
    Value result = standardised(graph, x(), axes, real(4));
    if (optional_weight(2)) result = graph.combine(Op::multiply, result, operand(2));
    return optional_weight(3) ? graph.combine(Op::add, result, operand(3)) : result;
  }

  Value pad() {
    const Shape pads = at(1).toIntVector();
    Shape own(2 * rank());
    for (std::int64_t i = 0; i < std::min(std::ssize(pads) / 2, rank()); ++i) {
      own[rank() - 1 - i] = pads[2 * i];
      own[2 * rank() - 1 - i] = pads[2 * i + 1];
    }
    return graph.add({.op = Op::pad, .inputs = {x()}, .axes = own});
  }

  Value rearrangement(const std::string& name) {
    if (name == "permute")
      return graph.transpose(x(), skipped_ == 0 ? axes(1) : sample_order(at(1).toIntVector()));
    if (name == "select")
      return graph.reshape(slice_at(graph, x(), axis(1), at(2).toInt()), output_shape());
    if (name == "transpose") return graph.transpose(x(), swapped_axes(rank(), axis(1), axis(2)));
    if (name == "slice") {
      const auto bound = [&](std::size_t position, std::int64_t fallback) {
        return at(position).isNone() ? fallback : at(position).toInt();
      };
      return axis(1) < 0 ? x()
                         : sliced(graph, x(), axis(1), bound(2, 0),
                                  bound(3, std::numeric_limits<int>::max()), at(4).toInt());
    }
    std::vector<Value> parts;
    for (const c10::IValue& part : at(0).toListRef())
      parts.push_back(is_live(part) ? value(part)
                                    : graph.constant(to_weight(
                                          skipped_ == 0 ? part.toTensor() : part.toTensor()[0])));
    return concatenated(graph, parts, sample_axis(at(1).toInt(), std::ssize(output_shape())));
  }

  /// The layers whose first axis is the channels.
  Value image_layer(const std::string& name, Value image) {
    if (is_one_of(name, {"conv2d", "_convolution_mode"})) return convolution(image, 6);
    if (is_one_of(name, {"_convolution", "convolution"}) && !at(6).toBool())
      return convolution(image, 8);
    if (name == "batch_norm") return batch_norm(image);
    if (name == "group_norm")
      return group_norm(graph, image, at(1).toInt(), real(4), optional_weight(2),
                        optional_weight(3));
    if (is_one_of(name, {"max_pool2d", "max_pool2d_with_indices"}))
      return pooling(Op::max_pool, image);
    if (name == "avg_pool2d") return pooling(Op::average_pool, image);
    if (is_one_of(name, {"adaptive_avg_pool2d", "adaptive_max_pool2d"}))
      return adaptive_pooling(image);
    throw unknown();
  }

  Value activation(const std::string& name) {
    constexpr float kMost = std::numeric_limits<float>::max();
    if (name == "erf") return graph.apply(Op::erf, x());
    if (name == "sqrt") return graph.apply(Op::sqrt, x());
    if (name == "log") return graph.apply(Op::log, x());
    if (name == "leaky_relu" || name == "elu")
      return graph.apply(name == "elu" ? Op::elu : Op::leaky_relu, x(), real(1));
    if (name == "hardtanh" || name == "clamp")
      return graph.apply(Op::clip, x(), real(1, -kMost), real(2, kMost));
    if (name == "hardswish") return hard_swish(graph, x());
    if (name == "hardsigmoid") return hard_sigmoid(graph, x());
    if (name == "gelu") return gelu(graph, x(), at(1).toStringRef() == "tanh");
    if (name == "softmax" || name == "log_softmax")
      return softmax_along(graph, name == "softmax" ? Op::softmax : Op::log_softmax, x(), axis(1));
    if (name == "prelu") {
      Weight slopes = weight(1);
      slopes.shape.resize(rank(), 1);
      return prelu(graph, x(), graph.constant(slopes));
    }
    const auto common = is_live_first() ? common_activation(graph, x(), name) : std::nullopt;
    if (!common) throw unknown();
    return *common;
  }

  Value translate(const std::string& name) {
    static const std::map<std::string, Op> arithmetic{
        {"add", Op::add},    {"sub", Op::subtract},    {"mul", Op::multiply},
        {"div", Op::divide}, {"maximum", Op::maximum}, {"minimum", Op::minimum}};
    if (arithmetic.contains(name))
      return graph.combine(arithmetic.at(name), operand(0), operand(1));
    if (name == "dropout") return graph.apply(Op::dropout, x(), real(1));
    if (is_one_of(name,
                  {"view", "reshape", "flatten", "unflatten", "squeeze", "unsqueeze", "contiguous",
                   "clone", "detach", "to", "alias", "feature_dropout", "alpha_dropout"})) {
      return graph.reshape(x(), output_shape());
    }
    if (name.find("conv") != std::string::npos || name.find("pool") != std::string::npos ||
        is_one_of(name, {"batch_norm", "group_norm"}))
      return on_image(graph, x(), batch_axis_,
                      [&](Value image) { return image_layer(name, image); });
    if (is_one_of(name, {"matmul", "bmm"}) && is_live(at(1)))
      return graph.combine(Op::matmul, x(), value(at(1)));
    if (name == "scaled_dot_product_attention")
      return attention(graph, x(), value(at(1)), value(at(2)),
                       at(6).isNone() ? std::nullopt : std::optional(real(6)));
    if (name == "pow") return power(graph, x(), real(1));
    if (is_one_of(name, {"linalg_vector_norm", "norm"}) && real(1, 2) == 2)
      return length_along(graph, x(), axes(2), at(3).toBool());
    if (name == "sum") return summed(graph, x(), axes(1), at(2).toBool());
    if (name == "linear")
      return weighted(graph, {.op = Op::dense, .inputs = {x()}}, weight(1), optional_weight(2));
    if (name == "matmul" || name == "mm")
      return weighted(graph, {.op = Op::dense, .inputs = {x()}}, weight(1).transposed({1, 0}), {});
    if (name == "addmm")
      return weighted(graph, {.op = Op::dense, .inputs = {value(at(1))}},
                      weight(2).transposed({1, 0}), weight(0));
    if (name == "layer_norm") return layer_norm();
    if (name == "mean" || name == "amax")
      return reduced(graph, name == "mean" ? Op::mean : Op::max, x(), axes(1), at(2).toBool());
    if (name == "pad" || name == "constant_pad_nd") return pad();
    if (is_one_of(name, {"permute", "transpose", "select", "slice", "cat", "concat"}))
      return rearrangement(name);
    return activation(name);
  }

  std::int64_t batch_;
  BatchAxis batch_axis_;
  std::int64_t skipped_;  ///< The leading axes that are no part of a sample.
  std::map<const void*, Value> values_;
  const Call* call_ = nullptr;
};

}  // namespace

Graph record_graph(const at::Tensor& input, BatchAxis batch,
                   const std::function<std::vector<at::Tensor>(const at::Tensor&)>& forward) {
  Recording recorded;
  std::vector<at::Tensor> outputs;
  {
    const at::CallbackHandle handle =
        at::addThreadLocalCallback(at::RecordFunctionCallback(on_entry, on_exit)
                                       .needsInputs(true)
                                       .needsOutputs(true)
                                       .scopes({at::RecordScope::FUNCTION}));
    const auto stop = c10::make_scope_exit([&] {
      recording = nullptr;
      at::removeCallback(handle);
    });
    recording = &recorded;
    outputs = forward(input);
  }
  TorchTranslator translator(input, batch);
  for (const Call& call : recorded.calls) translator.add(call);
  for (const at::Tensor& output : outputs) {
    const Shape sample = output.sizes().slice(std::min<std::int64_t>(1, output.dim())).vec();
    translator.graph.add_output(translator.graph.reshape(translator.value(output), sample));
  }
  return translator.graph;
}

}  // namespace faultline::oracle
