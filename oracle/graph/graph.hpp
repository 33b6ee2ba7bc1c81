#pragma once

#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace faultline::oracle {

/// The extents of one sample's tensor. The batch axis comes before them and is never listed.
using Shape = std::vector<std::int64_t>;
std::int64_t size_of(const Shape& shape);
/// With the batch axis listed first.
Shape with_batch(Shape sample, std::int64_t batch);

struct Weight {
  Shape shape;
  std::vector<float> values;

  static Weight filled(Shape shape, float value);
  /// The same values with their axes in the given order.
  [[nodiscard]] Weight transposed(const Shape& order) const;
};

/// The closed set of operations. Images are [C, H, W], and axes count within one sample.
enum class Op : std::uint8_t {
  input,
  constant,        ///< Weights: the value, which broadcasts against samples.
  dense,           ///< On the last axis. Weights: kernel [out, in], bias.
  conv,            ///< Weights: kernel [out, in / groups, kh, kw], bias.
  conv_transpose,  ///< Weights: kernel [in, out, kh, kw], bias.
  batch_norm,      ///< On axis 0. Weights: scale, shift, mean, variance. `alpha` is epsilon.
  layer_norm,      ///< On the last axis. Weights: scale, shift. `alpha` is epsilon.
  matmul,          ///< Of two computed tensors, on their last two axes.
  dropout,         ///< `alpha` is the rate. It acts only in training.
  max_pool,
  average_pool,  ///< Padding is not counted.
  mean,          ///< Over `axes`, which stay with extent 1.
  max,           ///< Likewise.
  relu,
  leaky_relu,  ///< `alpha` is the slope.
  elu,         ///< `alpha` is the depth.
  clip,        ///< Between `alpha` and `beta`.
  /// To the nearest multiple of `alpha`, from `axes[0]` to `axes[1]` times it. Gradients pass the
  /// rounding.
  quantise,
  sigmoid,
  tanh,
  softplus,
  erf,
  sqrt,
  log,
  softmax,      ///< On the last axis.
  log_softmax,  ///< Likewise.
  add,
  subtract,
  multiply,
  divide,
  maximum,
  minimum,
  concat,     ///< Along `axes[0]`.
  reshape,    ///< To `shape`.
  transpose,  ///< `axes` is the new order.
  pad,        ///< With zeros; `axes` holds all the starts, then all the ends. Negative ones crop.
};

/// The sliding window of a convolution or pooling.
struct Window {
  using Pair = std::array<std::int64_t, 2>;  ///< Height, width.
  Pair size{1, 1};
  Pair stride{1, 1};
  Pair dilation{1, 1};
  std::array<std::int64_t, 4> pads{};  ///< Top, left, bottom, right.

  /// The pixels from its first to its last, on axis 0 or 1.
  [[nodiscard]] std::int64_t extent(int axis) const {
    return dilation[axis] * (size[axis] - 1) + 1;
  }
  /// Pads as "same" does for an input [C, H, W]; an odd pixel goes to the end, unless told.
  void pad_same(const Shape& input, bool odd_pixel_first = false);
};

/// A node's output, by the node's position in its graph.
using Value = int;

/// What a node's weights and result are rounded to. Only ONNX Runtime heeds it.
enum class Precision : std::uint8_t { float32, float16, bfloat16 };

struct Node {
  Op op = Op::input;
  std::vector<Value> inputs;
  std::vector<Weight> weights;
  Window window;
  std::int64_t groups = 1;
  Shape axes;
  float alpha = 0;
  float beta = 0;
  bool fixed = false;   ///< Its weights are part of the plumbing, and are never trained.
  bool frozen = false;  ///< A layer of the model that its author marked as not trainable.
  Precision precision = Precision::float32;
  Shape shape;         ///< Of the output. `Graph::add` works it out, except for `reshape`.
  std::string name;    ///< Unique in the graph. A weight is named by its node and position.
  std::string tensor;  ///< What the model's file calls the output, where it has a name.
};

/// A node that does not fit its inputs, or a model that the graph cannot express.
struct GraphError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A network with one input, as a list of nodes in running order. Every node is checked as it is
/// added, so the executors check nothing.
class Graph {
 public:
  static constexpr Value kInput = 0;

  explicit Graph(Shape input);

  Value add(Node node);
  Value apply(Op op, Value x, float alpha = 0, float beta = 0);
  Value combine(Op op, Value a, Value b);
  Value constant(Weight value);
  /// x * scale + shift.
  Value affine(Value x, float scale, float shift);
  /// One extent may be -1.
  Value reshape(Value x, Shape shape);
  Value flatten(Value x) { return reshape(x, {-1}); }
  Value transpose(Value x, Shape order);
  /// Copies what `result` of `other` depends on, with `x` as its input.
  Value append(const Graph& other, Value x, Value result);
  void add_output(std::string name, Value value) { outputs_.emplace_back(std::move(name), value); }
  /// Names it by its position.
  void add_output(Value value);
  void replace_output(std::size_t position, std::string name, Value value) {
    outputs_.at(position) = {std::move(name), value};
  }

  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
  [[nodiscard]] Shape shape(Value value) const { return nodes_.at(value).shape; }
  [[nodiscard]] const std::vector<std::pair<std::string, Value>>& outputs() const {
    return outputs_;
  }
  std::vector<float>& weight_values(Value node, std::size_t position) {
    return nodes_.at(node).weights.at(position).values;
  }

  /// The first name stands, where several tensors are one value.
  void name_tensor(Value node, const std::string& name) {
    if (nodes_.at(node).tensor.empty()) nodes_.at(node).tensor = name;
  }
  void set_frozen(Value node, bool frozen) { nodes_.at(node).frozen = frozen; }
  void set_precision(Value node, Precision precision) { nodes_.at(node).precision = precision; }

 private:
  std::vector<Node> nodes_;
  std::vector<std::pair<std::string, Value>> outputs_;
};

}  // namespace faultline::oracle
