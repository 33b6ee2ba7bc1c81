#include "oracle/importers/keras/layers.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/limits.hpp"
#include "core/text.hpp"
#include "oracle/graph/compose.hpp"
#include "oracle/importers/keras/activations.hpp"

namespace faultline::oracle::keras {
namespace {

/// Layers that act only in training.
bool is_training_only(const std::string& kind) {
  return is_one_of(kind, {"Identity", "ActivityRegularization", "GaussianNoise", "GaussianDropout",
                          "AlphaDropout", "SpatialDropout2D", "AugMix", "CutMix", "MixUp",
                          "RandAugment"}) ||
         (kind.starts_with("Random") && is_one_of(kind.substr(6), {"Brightness",
                                                                   "ColorDegeneration",
                                                                   "ColorJitter",
                                                                   "Contrast",
                                                                   "ElasticTransform",
                                                                   "Erasing",
                                                                   "Flip",
                                                                   "GaussianBlur",
                                                                   "Grayscale",
                                                                   "Height",
                                                                   "Hue",
                                                                   "Invert",
                                                                   "Perspective",
                                                                   "Posterization",
                                                                   "Rotation",
                                                                   "Saturation",
                                                                   "Sharpness",
                                                                   "Shear",
                                                                   "Translation",
                                                                   "Width",
                                                                   "Zoom"}));
}

/// Merging layers, and the arithmetic that Keras records when tensors are added or scaled.
std::optional<Op> arithmetic_of(const std::string& name) {
  static const std::map<std::string, Op> table{{"Add", Op::add},
                                               {"Average", Op::add},
                                               {"Subtract", Op::subtract},
                                               {"Multiply", Op::multiply},
                                               {"Divide", Op::divide},
                                               {"TrueDivide", Op::divide},
                                               {"Maximum", Op::maximum},
                                               {"Minimum", Op::minimum},
                                               {"__operators__.add", Op::add},
                                               {"math.add", Op::add},
                                               {"math.subtract", Op::subtract},
                                               {"math.multiply", Op::multiply},
                                               {"math.truediv", Op::divide},
                                               {"math.divide", Op::divide}};
  const auto found = table.find(name);
  return found == table.end() ? std::nullopt : std::optional(found->second);
}

/// TensorFlow's resizing without antialiasing, [to, from].
Matrix interpolation(std::int64_t from, std::int64_t to, bool nearest) {
  if (to < 1 || std::max(from, to) > limits::kImageSide)
    throw GraphError("its size must be from 1 to 4096");
  Matrix matrix = Matrix::Zero(to, from);
  for (Index row = 0; row < to; ++row) {
    const double centre =
        (static_cast<double>(row) + 0.5) * static_cast<double>(from) / static_cast<double>(to);
    const double at = nearest ? std::floor(centre) : std::max(0.0, centre - 0.5);
    const auto fraction = static_cast<float>(at - std::floor(at));
    matrix(row, static_cast<Index>(at)) += 1 - fraction;
    matrix(row, std::min(static_cast<Index>(at) + 1, from - 1)) += fraction;
  }
  return matrix;
}

class LayerBuilder {
 public:
  LayerBuilder(Graph& graph, LayerCall call)
      : graph_(graph), call_(std::move(call)), x_(call_.inputs.at(0)) {}

  Tensor build() {
    Tensor result = build_without_activation();
    if (next_weight_ != call_.weights.size())
      throw GraphError("it has more weights than its settings call for");
    const Json activation = get("activation", Json());
    return activation.is_null() ? result : activate(result, activation);
  }

 private:
  template <class T>
  T get(const char* key, const T& fallback) const {
    const auto found = call_.config.find(key);
    return found == call_.config.end() || found->is_null() ? fallback : found->template get<T>();
  }

  [[nodiscard]] Window::Pair pair(const char* key, Window::Pair fallback = {1, 1}) const {
    const Json value = get(key, Json(fallback));
    const std::array<int, 2> sides = value.is_array() ? value : Json{value, value};
    return {sides[0], sides[1]};
  }

  Weight take() {
    if (next_weight_ == call_.weights.size())
      throw GraphError("the file lacks some of its weights");
    return call_.weights[next_weight_++];
  }
  std::optional<Weight> take_if(const char* key) {
    return get(key, true) ? std::optional(take()) : std::nullopt;
  }

  [[nodiscard]] std::size_t rank() const { return graph_.shape(x_.value).size(); }
  [[nodiscard]] bool channels_first() const {
    return get<std::string>("data_format", "") == "channels_first";
  }
  [[nodiscard]] Tensor like_input(Value value) const { return {value, x_.planar}; }
  [[nodiscard]] Tensor from_image(Value value) const { return {value, !channels_first()}; }

  Value planar(Tensor tensor) {
    return tensor.planar ? tensor.value : graph_.transpose(tensor.value, {2, 0, 1});
  }

  /// The input as [C, H, W].
  Value image() {
    if (rank() != 3) throw GraphError("it needs an image");
    return channels_first() ? in_keras_order(graph_, x_) : planar(x_);
  }

  /// The graph's axes for those in the setting "axis".
  [[nodiscard]] Shape axes() const {
    const Json listed = get("axis", Json(-1));
    Shape result;
    for (const int axis : listed.is_array() ? listed : Json::array({listed})) {
      const std::int64_t own = axis < 0 ? axis + static_cast<std::int64_t>(rank()) : axis - 1;
      if (own < 0 || own >= static_cast<std::int64_t>(rank()))
        throw GraphError("its axis must lie within one sample");
      result.push_back(x_.planar ? (own + 1) % 3 : own);
    }
    return result;
  }

  /// A constant that broadcasts against the input as it would in Keras.
  Value constant(Weight weight) {
    if (!x_.planar || weight.shape.empty()) return graph_.constant(std::move(weight));
    while (weight.shape.size() < 3) weight.shape.insert(weight.shape.begin(), 1);
    return graph_.constant(weight.transposed({2, 0, 1}));
  }

  /// A constant with a value for each place along the layer's axes.
  Value constant_on_axes(Weight weight) {
    weight.shape.assign(rank(), 1);
    for (const std::int64_t axis : weight.values.size() > 1 ? axes() : Shape{}) {
      weight.shape[x_.planar ? (axis + 2) % 3 : axis] = graph_.shape(x_.value)[axis];
    }
    if (size_of(weight.shape) != std::ssize(weight.values))
      throw GraphError("its weights do not fit its axes");
    return constant(std::move(weight));
  }

  [[nodiscard]] Weight numbers(const char* key, float fallback) const {
    return to_constant(get(key, Json(fallback)));
  }

  Window window(Value input, Window::Pair size, Window::Pair stride) {
    Window result{
        .size = size, .stride = pair("strides", stride), .dilation = pair("dilation_rate")};
    if (lower(get<std::string>("padding", "valid")) == "same") result.pad_same(graph_.shape(input));
    return result;
  }

  Tensor convolution() {
    Value x = image();
    Node node{.op = Op::conv,
              .inputs = {x},
              .window = window(x, pair("kernel_size"), {1, 1}),
              .groups = get("groups", 1),
              .name = get<std::string>("name", "")};
    if (call_.kind == "Conv2D") {
      Weight kernel = take().transposed({3, 2, 0, 1});
      return from_image(weighted(graph_, node, std::move(kernel), take_if("use_bias")));
    }
    Weight kernel = take().transposed({2, 3, 0, 1});
    node.groups = kernel.shape[0];
    kernel.shape[0] *= std::exchange(kernel.shape[1], 1);
    if (call_.kind == "SeparableConv2D") {
      node = {.op = Op::conv, .inputs = {weighted(graph_, node, kernel, {})}, .name = node.name};
      kernel = take().transposed({3, 2, 0, 1});
    }
    return from_image(weighted(graph_, node, std::move(kernel), take_if("use_bias")));
  }

  Tensor batch_norm() {
    if (rank() == 3 && axes() == Shape{2} && !x_.planar) x_ = {planar(x_), true};
    const Shape on = axes();
    if (on.size() != 1) throw GraphError("it must normalise along one axis");
    const Shape channels{graph_.shape(x_.value)[on[0]]};
    Node node{.op = Op::batch_norm, .alpha = get("epsilon", 1e-3F)};
    node.weights = {take_if("scale").value_or(Weight::filled(channels, 1)),
                    take_if("center").value_or(Weight::filled(channels, 0)), take(), take()};
    if (get("renorm", false)) next_weight_ = call_.weights.size();
    return like_input(along_axis(graph_, std::move(node), x_.value, on[0], 0));
  }

  Tensor layer_norm() {
    if (get("rms_scaling", false)) throw GraphError("rms_scaling is not supported");
    const float epsilon = get("epsilon", 1e-3F);
    Value x = x_.value;
    if (const int groups = get("groups", 0); groups == 0) {
      x = standardised(graph_, x, axes(), epsilon);
    } else {
      const Shape order = swapped_axes(graph_.shape(x).size(), 0, axes().at(0));
      x = graph_.transpose(x, order);
      x = group_norm(graph_, x, groups < 0 ? graph_.shape(x)[0] : groups, epsilon);
      x = graph_.transpose(x, order);
    }
    if (const auto scale = take_if("scale"))
      x = graph_.combine(Op::multiply, x, constant_on_axes(*scale));
    if (const auto shift = take_if("center"))
      x = graph_.combine(Op::add, x, constant_on_axes(*shift));
    return like_input(x);
  }

  Tensor normalization() {
    if (get("invert", false)) throw GraphError("invert is not supported");
    const bool adapted = get("mean", Json()).is_null();
    const Weight mean = adapted ? take() : numbers("mean", 0);
    Weight deviation = adapted ? take() : numbers("variance", 1);
    next_weight_ = call_.weights.size();
    for (float& value : deviation.values) value = std::max(std::sqrt(value), 1e-7F);
    return like_input(graph_.combine(Op::divide,
                                     graph_.combine(Op::subtract, x_.value, constant_on_axes(mean)),
                                     constant_on_axes(deviation)));
  }

  /// Zero padding, or cropping when `sign` is -1.
  Tensor border(const char* key, std::int64_t sign) {
    const Json& sides = call_.config.at(key);
    const auto side = [&](int axis, int end) {
      const Json& both = sides.is_array() ? sides.at(axis) : sides;
      return sign * (both.is_array() ? both.at(end) : both).get<int>();
    };
    return from_image(graph_.add({.op = Op::pad,
                                  .inputs = {image()},
                                  .axes = {0, side(0, 0), side(1, 0), 0, side(0, 1), side(1, 1)}}));
  }

  Tensor resizing() {
    const Value x = image();
    const Shape input = graph_.shape(x);
    const auto factors = pair("size");
    const std::int64_t height =
        call_.kind == "UpSampling2D" ? input[1] * factors[0] : get("height", 0);
    const std::int64_t width =
        call_.kind == "UpSampling2D" ? input[2] * factors[1] : get("width", 0);
    if (height == input[1] && width == input[2]) return from_image(x);
    if (call_.kind == "CenterCrop" && height <= input[1] && width <= input[2]) {
      const std::int64_t top = (input[1] - height) / 2;
      const std::int64_t left = (input[2] - width) / 2;
      const Value rows = sliced(graph_, x, 1, top, top + height, 1);
      return from_image(sliced(graph_, rows, 2, left, left + width, 1));
    }
    const std::string method =
        get<std::string>("interpolation", call_.kind == "UpSampling2D" ? "nearest" : "");
    if (!is_one_of(method, {"nearest", "bilinear"}) || get("crop_to_aspect_ratio", false) ||
        get("pad_to_aspect_ratio", false) || get("antialias", false)) {
      throw GraphError("only centre crops and plain nearest or bilinear resizing are supported");
    }
    return from_image(resampled(graph_, x, interpolation(input[1], height, method == "nearest"),
                                interpolation(input[2], width, method == "nearest")));
  }

  /// All the inputs in one layout and of one rank. Sets `x_` to the first.
  std::vector<Value> aligned_inputs() {
    const bool any_planar = std::ranges::any_of(call_.inputs, &Tensor::planar);
    std::size_t highest = 0;
    for (const Tensor& input : call_.inputs)
      highest = std::max(highest, graph_.shape(input.value).size());
    x_.planar = any_planar;
    std::vector<Value> values;
    for (Tensor input : call_.inputs) {
      Shape shape = graph_.shape(input.value);
      if (graph_.nodes()[input.value].op != Op::constant) {
        shape.insert(shape.begin(), highest - shape.size(), 1);
        input.value = graph_.reshape(input.value, shape);
        if (any_planar) input.value = planar(input);
      } else {
        input.value = constant(graph_.nodes()[input.value].weights[0]);
      }
      values.push_back(input.value);
    }
    x_ = {values[0], any_planar};
    return values;
  }

  Tensor merge(Op op) {
    const std::vector<Value> values = aligned_inputs();
    if (values.size() < 2) throw GraphError("it needs two tensors, or a tensor and a number");
    Value result = values[0];
    for (std::size_t i = 1; i < values.size(); ++i) result = graph_.combine(op, result, values[i]);
    return like_input(graph_.affine(
        result, call_.kind == "Average" ? 1 / static_cast<float>(values.size()) : 1, 0));
  }

  Tensor relu() {
    if (get("threshold", 0.0F) != 0) throw GraphError("a threshold is not supported");
    const float slope = get("negative_slope", 0.0F);
    const float most = get("max_value", INFINITY);
    const Value x = slope == 0 ? graph_.apply(Op::relu, x_.value)
                               : graph_.apply(Op::leaky_relu, x_.value, slope);
    return like_input(std::isinf(most)
                          ? x
                          : graph_.apply(Op::clip, x, std::numeric_limits<float>::lowest(), most));
  }

  Tensor activate(Tensor tensor, const Json& activation) {
    if (activation.is_object() && activation.at("config").is_object()) {
      return add_layer(
          graph_,
          {activation.at("class_name"), activation.at("config"), {tensor}, {}, call_.keras_major});
    }
    return activated(graph_, tensor, activation.is_object() ? activation.at("config") : activation,
                     call_.keras_major);
  }

  Tensor dense() {
    Weight kernel = take().transposed({1, 0});
    std::optional<Weight> bias = take_if("use_bias");
    const Value x = in_keras_order(graph_, x_);
    Node node{.op = Op::dense, .inputs = {x}, .name = get<std::string>("name", "")};
    if (get("dtype", Json()).dump().find("int8") == std::string::npos)
      return {weighted(graph_, node, std::move(kernel), bias)};

    // After `quantize("int8")`, each row of the input is scaled and rounded to whole numbers too.
    constexpr float kRounding = 0x1.8p23F;  // Adding it leaves a float no bits for a fraction.
    const Value largest = reduced(graph_, Op::max, graph_.apply(Op::leaky_relu, x, -1),
                                  {std::ssize(graph_.shape(x)) - 1}, true);
    const Value step = graph_.affine(largest, 1 / 127.0F, 1e-7F / 127);
    node.inputs = {graph_.affine(graph_.affine(graph_.combine(Op::divide, x, step), 1, kRounding),
                                 1, -kRounding)};
    node.frozen = true;
    const Value sums =
        graph_.combine(Op::multiply, weighted(graph_, node, std::move(kernel), {}), step);
    const Value y = graph_.combine(Op::divide, sums, graph_.constant(take()));
    return {bias ? graph_.combine(Op::add, y, graph_.constant(*bias)) : y};
  }

  Tensor pooling(Op op) {
    const Value x = image();
    if (call_.kind.starts_with("Global")) {
      const bool keep = get("keepdims", false);
      return {reduced(graph_, op == Op::max_pool ? Op::max : Op::mean, x, {1, 2}, keep),
              keep && !channels_first()};
    }
    return from_image(graph_.add(
        {.op = op, .inputs = {x}, .window = window(x, pair("pool_size"), pair("pool_size"))}));
  }

  Tensor rearrangement() {
    Value x = in_keras_order(graph_, x_);
    if (call_.kind == "Reshape") return {graph_.reshape(x, get("target_shape", Shape{}))};
    if (call_.kind == "Flatten") {
      return {graph_.flatten(channels_first() && rank() == 3 ? graph_.transpose(x, {1, 2, 0}) : x)};
    }
    Shape order;
    for (const int axis : get("dims", std::vector<int>{})) order.push_back(std::int64_t{axis} - 1);
    return {graph_.transpose(x, order)};
  }

  Tensor build_without_activation() {
    const std::string& kind = call_.kind;
    const Value x = x_.value;
    if (is_training_only(kind) || kind == "Activation") return x_;
    if (kind == "Dropout")
      return like_input(graph_.apply(Op::dropout, x, std::clamp(get("rate", 0.0F), 0.0F, 1.0F)));
    if (kind == "Dense") return dense();
    if (is_one_of(kind, {"Conv2D", "DepthwiseConv2D", "SeparableConv2D"})) return convolution();
    if (is_one_of(kind, {"MaxPooling2D", "GlobalMaxPooling2D"})) return pooling(Op::max_pool);
    if (is_one_of(kind, {"AveragePooling2D", "GlobalAveragePooling2D"}))
      return pooling(Op::average_pool);
    if (is_one_of(kind, {"BatchNormalization", "BatchNormalizationV1", "SyncBatchNormalization"}))
      return batch_norm();
    if (is_one_of(kind, {"Flatten", "Reshape", "Permute"})) return rearrangement();
    if (is_one_of(kind, {"Resizing", "UpSampling2D", "CenterCrop", "RandomCrop"}))
      return resizing();
    if (kind == "LayerNormalization" || kind == "GroupNormalization") return layer_norm();
    if (kind == "Normalization") return normalization();
    if (kind == "ZeroPadding2D") return border("padding", 1);
    if (kind == "Cropping2D") return border("cropping", -1);
    if (kind == "Rescaling") {
      return like_input(
          graph_.combine(Op::add, graph_.combine(Op::multiply, x, constant(numbers("scale", 1))),
                         constant(numbers("offset", 0))));
    }
    if (kind == "ReLU") return relu();
    if (kind == "LeakyReLU")
      return like_input(graph_.apply(Op::leaky_relu, x, get("negative_slope", get("alpha", 0.3F))));
    if (kind == "ELU") return like_input(graph_.apply(Op::elu, x, get("alpha", 1.0F)));
    if (kind == "PReLU") return like_input(prelu(graph_, x, constant(take())));
    if (kind == "Softmax" && axes().size() == 1)
      return like_input(softmax_along(graph_, Op::softmax, x, axes()[0]));
    if (kind == "Concatenate") {
      const std::vector<Value> values = aligned_inputs();
      return like_input(graph_.add({.op = Op::concat, .inputs = values, .axes = axes()}));
    }
    if (const auto op =
            arithmetic_of(kind == "TFOpLambda" ? get<std::string>("function", "") : kind))
      return merge(*op);
    throw GraphError("it is a custom layer, or not one that Faultline imports");
  }

  Graph& graph_;
  LayerCall call_;
  Tensor x_;
  std::size_t next_weight_ = 0;
};

}  // namespace

Tensor add_layer(Graph& graph, LayerCall call) {
  return LayerBuilder(graph, std::move(call)).build();
}

Weight to_constant(const Json& node) {
  if (node.is_number()) return {{}, {node.get<float>()}};
  if (node.size() == 1) return to_constant(node[0]);
  if (!std::ranges::all_of(node, &Json::is_number))
    throw GraphError("a constant in it varies along more than the last axis");
  return {{std::ssize(node)}, node.get<std::vector<float>>()};
}

Value in_keras_order(Graph& graph, Tensor tensor) {
  return tensor.planar ? graph.transpose(tensor.value, {1, 2, 0}) : tensor.value;
}

}  // namespace faultline::oracle::keras
