#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "core/matrix.hpp"
#include "oracle/graph/graph.hpp"

/// Layers that several formats have, written in the graph's few operations.
namespace faultline::oracle {

/// The identity order of `rank` axes, with two of them exchanged.
Shape swapped_axes(std::size_t rank, std::int64_t a, std::int64_t b);
/// Adds `node`, which works on axis `own`, so that it works on `axis` of `x`.
Value along_axis(Graph& graph, Node node, Value x, std::int64_t axis, std::int64_t own);
Value softmax_along(Graph& graph, Op op, Value x, std::int64_t axis);
/// A dense layer or a convolution. Without a bias, it gets one of zeros.
Value weighted(Graph& graph, Node node, Weight kernel, std::optional<Weight> bias);
/// `op` is `mean` or `max`.
Value reduced(Graph& graph, Op op, Value x, const Shape& axes, bool keep_axes);
/// The order of a transposition that lists the batch axis too, for one sample.
Shape sample_order(Shape order);
/// A slice of one axis, with Python's rules for its bounds and a positive step.
Value sliced(Graph& graph, Value x, std::int64_t axis, std::int64_t start, std::int64_t end,
             std::int64_t step);
/// The slice of one `index`, which may count from the end.
Value slice_at(Graph& graph, Value x, std::int64_t axis, std::int64_t index);
/// Multiplies an image's columns and rows by matrices [to, from].
Value resampled(Graph& graph, Value image, const Matrix& down, const Matrix& across);
/// Pads the end of a pooling window so that the output has the given height and width.
void pad_to_reach(Window& window, const Shape& input, const Shape& output);
/// An average pooling that counts its padding as zeros.
Value average_with_padding(Graph& graph, Value image, Window window);

Value gelu(Graph& graph, Value x, bool approximate = false);
Value hard_sigmoid(Graph& graph, Value x, float slope = 1.0F / 6, float offset = 0.5F);
Value hard_swish(Graph& graph, Value x);
/// An activation without arguments that Keras, ONNX and PyTorch call alike, by its lower-case name.
std::optional<Value> common_activation(Graph& graph, Value x, std::string_view name);
/// `slopes` broadcasts against `x`.
Value prelu(Graph& graph, Value x, Value slopes);
/// Zero mean and unit variance over `axes`, within each sample.
Value standardised(Graph& graph, Value x, const Shape& axes, float epsilon);
/// Likewise within each of so many groups of the channels on axis 0. Then each channel is scaled
/// and shifted, where those weights are given.
Value group_norm(Graph& graph, Value x, std::int64_t groups, float epsilon,
                 const std::optional<Weight>& scale = {}, const std::optional<Weight>& shift = {});
Value summed(Graph& graph, Value x, const Shape& axes, bool keep_axes);
/// The Euclidean length.
Value length_along(Graph& graph, Value x, const Shape& axes, bool keep_axes);
/// For the exponents 0.5, 1, 2 and 3.
Value power(Graph& graph, Value x, float exponent);
/// Some may be constants, such as a class token.
Value concatenated(Graph& graph, std::vector<Value> parts, std::int64_t axis);
/// Each is [..., tokens, width]. Without a `scale`, the scores are divided by the width's root.
Value attention(Graph& graph, Value query, Value key, Value value, std::optional<float> scale = {});

/// Where an importer may find the batch axis. Attention often moves it, or merges it with the
/// heads. A model is then run on a batch of one, and all its axes count as those of one sample.
enum class BatchAxis : std::uint8_t { first, anywhere };

/// Adds a node for images [C, H, W], also where its input has a batch axis of 1 before those.
Value on_image(Graph& graph, Value x, BatchAxis batch, const std::function<Value(Value)>& add);

}  // namespace faultline::oracle
