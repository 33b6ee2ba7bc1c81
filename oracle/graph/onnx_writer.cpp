#include "oracle/graph/onnx_writer.hpp"

#include <onnx/onnx_pb.h>

#include <Eigen/Core>
#include <algorithm>
#include <span>
#include <utility>

#include "oracle/graph/onnx_names.hpp"

namespace faultline::oracle {
namespace {

Shape with_batch(Shape values, std::int64_t first) {
  values.insert(values.begin(), first);
  return values;
}

Shape past_batch(Shape axes) {
  for (std::int64_t& axis : axes) ++axis;
  return axes;
}

class Writer {
 public:
  Writer(const Graph& graph, onnx::GraphProto& proto) : graph_(graph), proto_(proto) {}

  void write() {
    proto_.set_name("faultline");
    describe(*proto_.add_input(), "input", Graph::kInput);
    for (const Node& node : graph_.nodes()) {
      if (node.op == Op::input) continue;
      node.precision == Precision::float32 || node.op == Op::constant ? write_node(node)
                                                                      : write_rounded(node);
    }
    for (const auto& [name, value] : graph_.outputs()) {
      begin("Identity", {name_of(value)}, name);
      describe(*proto_.add_output(), name, value);
    }
  }

 private:
  [[nodiscard]] const std::string& name_of(Value value) const { return graph_.nodes()[value].name; }

  [[nodiscard]] bool feeds_pooling(const Node& source) const {
    return std::ranges::any_of(graph_.nodes(), [&](const Node& node) {
      return (node.op == Op::max_pool || node.op == Op::average_pool) &&
             name_of(node.inputs[0]) == source.name;
    });
  }

  void describe(onnx::ValueInfoProto& info, const std::string& name, Value value) const {
    info.set_name(name);
    auto& tensor = *info.mutable_type()->mutable_tensor_type();
    tensor.set_elem_type(onnx::TensorProto::FLOAT);
    tensor.mutable_shape()->add_dim()->set_dim_param("batch");
    for (const auto side : graph_.shape(value))
      tensor.mutable_shape()->add_dim()->set_dim_value(side);
  }

  template <class T>
  std::string store(const std::string& name, const Shape& shape, const std::vector<T>& values) {
    onnx::TensorProto& tensor = *proto_.add_initializer();
    tensor.set_name(name);
    tensor.set_data_type(std::is_same_v<T, float> ? onnx::TensorProto::FLOAT
                                                  : onnx::TensorProto::INT64);
    for (const auto side : shape) tensor.add_dims(side);
    tensor.set_raw_data(values.data(), values.size() * sizeof(T));
    return name;
  }

  void begin(std::string_view type, const std::vector<std::string>& inputs,
             const std::string& output) {
    current_ = proto_.add_node();
    current_->set_op_type(std::string(type));
    current_->set_name(output);
    for (const std::string& input : inputs) current_->add_input(input);
    current_->add_output(output);
  }

  onnx::AttributeProto& attribute(const char* name, onnx::AttributeProto::AttributeType type) {
    onnx::AttributeProto& attribute = *current_->add_attribute();
    attribute.set_name(name);
    attribute.set_type(type);
    return attribute;
  }
  void set_int(const char* name, std::int64_t value) {
    attribute(name, onnx::AttributeProto::INT).set_i(value);
  }
  void set_float(const char* name, float value) {
    attribute(name, onnx::AttributeProto::FLOAT).set_f(value);
  }
  void set_ints(const char* name, std::span<const std::int64_t> values) {
    attribute(name, onnx::AttributeProto::INTS).mutable_ints()->Add(values.begin(), values.end());
  }

  void set_window(const Node& node) {
    set_ints("kernel_shape", node.window.size);
    set_ints("strides", node.window.stride);
    set_ints("pads", node.window.pads);
    if (node.op != Op::average_pool) set_ints("dilations", node.window.dilation);
    if (node.op == Op::conv) set_int("group", node.groups);
  }

  void write_node(const Node& node) {
    if (node.op == Op::constant) {
      store(node.name, node.shape, node.weights[0].values);
      return;
    }
    std::vector<std::string> inputs;
    inputs.reserve(node.inputs.size());
    for (const Value input : node.inputs) inputs.push_back(name_of(input));
    const auto extra = [&](const Shape& shape, const auto& values) {
      inputs.push_back(store(node.name + "." + std::to_string(inputs.size()), shape, values));
    };
    if (node.op == Op::dense && node.shape.size() > 1) {
      const Weight kernel = node.weights[0].transposed({1, 0});
      extra(kernel.shape, kernel.values);
      extra(node.weights[1].shape, node.weights[1].values);
      begin("MatMul", {inputs[0], inputs[1]}, node.name + ".product");
      begin("Add", {node.name + ".product", inputs[2]}, node.name);
      return;
    }
    for (const Weight& weight : node.weights) extra(weight.shape, weight.values);
    const auto emit = [&](std::string_view type) { begin(type, inputs, node.name); };
    const auto rank = std::ssize(node.shape);
    switch (node.op) {
      case Op::dense: emit("Gemm"), set_int("transB", 1); break;
      case Op::conv: emit("Conv"), set_window(node); break;
      case Op::conv_transpose: emit("ConvTranspose"), set_window(node); break;
      case Op::max_pool: emit("MaxPool"), set_window(node); break;
      case Op::average_pool: emit("AveragePool"), set_window(node); break;
      case Op::batch_norm: emit("BatchNormalization"), set_float("epsilon", node.alpha); break;
      case Op::layer_norm: emit("LayerNormalization"), set_float("epsilon", node.alpha); break;
      case Op::matmul: emit("MatMul"); break;
      case Op::dropout: emit("Identity"); break;
      case Op::mean: emit("ReduceMean"), set_ints("axes", past_batch(node.axes)); break;
      case Op::max: emit("ReduceMax"), set_ints("axes", past_batch(node.axes)); break;
      case Op::leaky_relu: emit("LeakyRelu"), set_float("alpha", node.alpha); break;
      case Op::elu: emit("Elu"), set_float("alpha", node.alpha); break;
      case Op::softmax: emit("Softmax"); break;
      case Op::log_softmax: emit("LogSoftmax"); break;
      case Op::concat: emit("Concat"), set_int("axis", node.axes[0] + 1); break;
      case Op::transpose:
        emit("Transpose"), set_ints("perm", with_batch(past_batch(node.axes), 0));
        break;
      case Op::clip:
        extra({}, std::vector{node.alpha});
        extra({}, std::vector{node.beta});
        emit("Clip");
        break;
      case Op::reshape:
        extra({rank + 1}, with_batch(node.shape, -1));
        emit("Reshape");
        break;
      case Op::pad: {
        Shape pads = with_batch(node.axes, 0);
        pads.insert(pads.begin() + rank + 1, 0);
        extra({std::ssize(pads)}, pads);
        // ONNX Runtime folds zero padding into a pooling that follows, which then ignores it and
        // answers otherwise. It leaves minus zero alone.
        if (feeds_pooling(node)) extra({}, std::vector{-0.0F});
        emit("Pad");
        break;
      }
      default:
        emit(std::ranges::find(kPlainOnnxOps, node.op, [](const auto& pair) {
               return pair.first;
             })->second);
    }
  }

  void write_rounded(Node node) {
    const bool is_half = node.precision == Precision::float16;
    // Keras keeps a normalisation's statistics in float32.
    for (Weight& weight :
         std::span(node.weights).first(node.op == Op::batch_norm ? 0 : node.weights.size())) {
      for (float& value : weight.values)
        value = is_half ? static_cast<float>(Eigen::half(value))
                        : static_cast<float>(Eigen::bfloat16(value));
    }
    const std::string name = std::exchange(node.name, node.name + ".exact");
    write_node(node);
    begin("Cast", {node.name}, name + ".half");
    set_int("to", is_half ? onnx::TensorProto::FLOAT16 : onnx::TensorProto::BFLOAT16);
    begin("Cast", {name + ".half"}, name);
    set_int("to", onnx::TensorProto::FLOAT);
  }

  const Graph& graph_;
  onnx::GraphProto& proto_;
  onnx::NodeProto* current_ = nullptr;
};

}  // namespace

std::string to_onnx(const Graph& graph, const std::map<std::string, std::string>& metadata) {
  onnx::ModelProto model;
  model.set_ir_version(8);
  model.set_producer_name("faultline");
  model.add_opset_import()->set_version(17);
  for (const auto& [key, value] : metadata) {
    auto& entry = *model.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  Writer(graph, *model.mutable_graph()).write();
  return model.SerializeAsString();
}

}  // namespace faultline::oracle
