#include "oracle/graph/onnx_writer.hpp"

#include <onnx/onnx_pb.h>

#include <Eigen/Core>
#include <algorithm>
#include <span>
#include <utility>

#include "oracle/graph/onnx_nodes.hpp"

namespace faultline::oracle {
namespace {

using onnx::MakeAttribute;

Shape past_batch(Shape axes) {
  for (std::int64_t& axis : axes) ++axis;
  return axes;
}

OnnxAttributes window_attributes(const Node& node) {
  const auto& [size, stride, dilation, pads] = node.window;
  OnnxAttributes all{MakeAttribute("kernel_shape", Shape(size.begin(), size.end())),
                     MakeAttribute("strides", Shape(stride.begin(), stride.end())),
                     MakeAttribute("pads", Shape(pads.begin(), pads.end()))};
  if (node.op != Op::average_pool)
    all.push_back(MakeAttribute("dilations", Shape(dilation.begin(), dilation.end())));
  if (node.op == Op::conv) all.push_back(MakeAttribute("group", node.groups));
  return all;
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
      add_node(proto_, "Identity", {name_of(value)}, name);
      describe(*proto_.add_output(), name, value);
    }
    for (onnx::NodeProto& node : *proto_.mutable_node()) node.set_name(node.output(0));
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
    tensor.mutable_dims()->Add(shape.begin(), shape.end());
    tensor.set_raw_data(values.data(), values.size() * sizeof(T));
    return name;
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
      add_node(proto_, "MatMul", {inputs[0], inputs[1]}, node.name + ".product");
      add_node(proto_, "Add", {node.name + ".product", inputs[2]}, node.name);
      return;
    }
    for (const Weight& weight : node.weights) extra(weight.shape, weight.values);
    const auto emit = [&](std::string_view type, const OnnxAttributes& attributes = {}) {
      add_node(proto_, type, inputs, node.name, attributes);
    };
    const auto rank = std::ssize(node.shape);
    switch (node.op) {
      case Op::dense: return emit("Gemm", {MakeAttribute("transB", 1)});
      case Op::conv: return emit("Conv", window_attributes(node));
      case Op::conv_transpose: return emit("ConvTranspose", window_attributes(node));
      case Op::max_pool: return emit("MaxPool", window_attributes(node));
      case Op::average_pool: return emit("AveragePool", window_attributes(node));
      case Op::batch_norm:
        return emit("BatchNormalization", {MakeAttribute("epsilon", node.alpha)});
      case Op::layer_norm:
        return emit("LayerNormalization", {MakeAttribute("epsilon", node.alpha)});
      case Op::matmul: return emit("MatMul");
      case Op::dropout: return emit("Identity");
      case Op::mean: return emit("ReduceMean", {MakeAttribute("axes", past_batch(node.axes))});
      case Op::max: return emit("ReduceMax", {MakeAttribute("axes", past_batch(node.axes))});
      case Op::leaky_relu: return emit("LeakyRelu", {MakeAttribute("alpha", node.alpha)});
      case Op::elu: return emit("Elu", {MakeAttribute("alpha", node.alpha)});
      case Op::softmax: return emit("Softmax");
      case Op::log_softmax: return emit("LogSoftmax");
      case Op::concat: return emit("Concat", {MakeAttribute("axis", node.axes[0] + 1)});
      case Op::transpose:
        return emit("Transpose", {MakeAttribute("perm", with_batch(past_batch(node.axes), 0))});
      case Op::clip:
        extra({}, std::vector{node.alpha});
        extra({}, std::vector{node.beta});
        return emit("Clip");
      case Op::quantise: return write_quantiser(node, inputs[0]);
      case Op::reshape: extra({rank + 1}, with_batch(node.shape, -1)); return emit("Reshape");
      case Op::pad: {
        Shape pads = with_batch(node.axes, 0);
        pads.insert(pads.begin() + rank + 1, 0);
        extra({std::ssize(pads)}, pads);
        // ONNX Runtime folds zero padding into a pooling that follows, which then ignores it and
        // answers otherwise. It leaves minus zero alone.
        if (feeds_pooling(node)) extra({}, std::vector{-0.0F});
        return emit("Pad");
      }
      default: return emit(std::ranges::find(kPlainOnnxOps, node.op, &OnnxName::first)->second);
    }
  }

  void write_quantiser(const Node& node, const std::string& input) {
    const auto number = [&](const char* part, auto value) {
      return store(node.name + part, {}, std::vector{static_cast<float>(value)});
    };
    const std::string step = number(".step", node.alpha);
    add_node(proto_, "Div", {input, step}, node.name + ".steps");
    add_node(proto_, "Round", {node.name + ".steps"}, node.name + ".rounded");
    add_node(proto_, "Clip",
             {node.name + ".rounded", number(".low", node.axes[0]), number(".high", node.axes[1])},
             node.name + ".clipped");
    add_node(proto_, "Mul", {node.name + ".clipped", step}, node.name);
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
    add_cast(proto_, node.name, name + ".half",
             is_half ? onnx::TensorProto::FLOAT16 : onnx::TensorProto::BFLOAT16);
    add_cast(proto_, name + ".half", name, onnx::TensorProto::FLOAT);
  }

  const Graph& graph_;
  onnx::GraphProto& proto_;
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
