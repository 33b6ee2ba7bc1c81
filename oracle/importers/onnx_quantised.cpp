#include "oracle/importers/onnx_quantised.hpp"

#include <onnx/defs/attr_proto_util.h>

#include <algorithm>
#include <cstring>

#include "core/text.hpp"
#include "oracle/graph/onnx_nodes.hpp"

namespace faultline::oracle {
namespace {

using onnx::NodeProto;

/// Where an operator on whole numbers has its inputs. Each is followed by its scale and zero point.
struct QuantisedForm {
  std::string type;  ///< Of the float operator.
  std::vector<int> inputs;
  int output = 0;  ///< The place of the output's scale.
  int bias = 0;    ///< 0 for none.
};

std::optional<QuantisedForm> form_of(const NodeProto& node) {
  if (node.op_type() == "QGemm") return QuantisedForm{"Gemm", {0, 3}, 7, 6};
  if (!node.op_type().starts_with("QLinear")) return {};
  const std::string type = node.op_type().substr(std::strlen("QLinear"));
  if (type == "Conv") return QuantisedForm{type, {0, 3}, 6, 8};
  if (is_one_of(type, {"MatMul", "Add", "Mul"})) return QuantisedForm{type, {0, 3}, 6};
  if (type != "Concat") return QuantisedForm{type, {0}, 3};
  QuantisedForm form{type};
  for (int place = 2; place < node.input_size(); place += 3) form.inputs.push_back(place);
  return form;
}

/// The axis of a weight along which it may have several scales.
std::int64_t channel_axis(const NodeProto& node) {
  const bool is_transposed = std::ranges::any_of(
      node.attribute(), [](const auto& one) { return one.name() == "transB" && one.i() != 0; });
  return node.op_type() == "QLinearConv" || is_transposed ? 0 : 1;
}

void add_expanded(const NodeProto& node, const QuantisedForm& form, bool has_axes,
                  onnx::GraphProto& graph) {
  const auto input = [&](int place) { return place < node.input_size() ? node.input(place) : ""; };
  const auto axis = [&](std::int64_t value) {
    return has_axes ? OnnxAttributes{onnx::MakeAttribute("axis", value)} : OnnxAttributes();
  };
  const std::string& output = node.output(0);
  std::vector<std::string> inputs;
  for (const int place : form.inputs) {
    inputs.push_back(output + "/input_" + std::to_string(place));
    add_node(graph, "DequantizeLinear", {input(place), input(place + 1), input(place + 2)},
             inputs.back(), axis(channel_axis(node)));
  }
  if (form.bias > 0 && !input(form.bias).empty()) {
    add_node(graph, "Mul", {input(1), input(4)}, output + "/bias_scale");
    add_node(graph, "DequantizeLinear", {input(form.bias), output + "/bias_scale"},
             inputs.emplace_back(output + "/bias"), axis(0));
  }
  OnnxAttributes attributes(node.attribute().begin(), node.attribute().end());
  std::erase_if(attributes, [](const auto& one) {
    return one.name() == "opset" || (one.name() == "channels_last" && one.i() == 0);
  });
  const bool rounds = !input(form.output).empty();
  const std::string exact = rounds ? output + std::string(kBeforeRounding) : output;
  add_node(graph, form.type, inputs, exact, attributes);
  graph.mutable_node()->rbegin()->set_name(node.name());
  if (rounds)
    add_node(graph, "QuantizeLinear", {exact, input(form.output), input(form.output + 1)}, output);
}

}  // namespace

void expand_quantised_operators(onnx::ModelProto& model) {
  onnx::GraphProto& graph = *model.mutable_graph();
  if (std::ranges::none_of(graph.node(),
                           [](const NodeProto& node) { return form_of(node).has_value(); }))
    return;
  const bool has_axes = std::ranges::any_of(model.opset_import(), [](const auto& set) {
    return is_one_of(set.domain(), {"", "ai.onnx"}) && set.version() >= 13;
  });
  google::protobuf::RepeatedPtrField<NodeProto> nodes;
  nodes.Swap(graph.mutable_node());
  for (NodeProto& node : nodes) {
    if (const auto form = form_of(node); form && node.output_size() == 1) {
      add_expanded(node, *form, has_axes, graph);
    } else {
      *graph.add_node() = std::move(node);
    }
  }
}

const onnx::TensorProto* constant_named(const onnx::GraphProto& graph, const std::string& name) {
  const onnx::TensorProto* tensor = nullptr;
  for (const onnx::TensorProto& weight : graph.initializer()) {
    if (weight.name() == name) tensor = &weight;
  }
  for (const onnx::NodeProto& node : graph.node()) {
    if (node.op_type() == "Constant" && node.attribute_size() == 1 && node.output_size() == 1 &&
        node.output(0) == name)
      tensor = &node.attribute(0).t();
  }
  return tensor;
}

std::optional<float> scalar_named(const onnx::GraphProto& graph, const std::string& name) {
  const onnx::TensorProto* tensor = constant_named(graph, name);
  if (tensor == nullptr) return {};
  const std::string& raw = tensor->raw_data();
  if (tensor->float_data_size() == 1) return tensor->float_data(0);
  if (float value = 0;
      tensor->data_type() == onnx::TensorProto::FLOAT && raw.size() == sizeof value) {
    std::memcpy(&value, raw.data(), sizeof value);
    return value;
  }
  const bool is_signed = tensor->data_type() == onnx::TensorProto::INT8;
  if (!is_signed && tensor->data_type() != onnx::TensorProto::UINT8) return {};
  if (tensor->int32_data_size() == 1) return tensor->int32_data(0);
  if (raw.size() != 1) return {};
  return is_signed ? static_cast<float>(static_cast<std::int8_t>(raw[0]))
                   : static_cast<float>(static_cast<std::uint8_t>(raw[0]));
}

std::optional<std::array<std::int64_t, 2>> whole_range(const onnx::GraphProto& graph,
                                                       const NodeProto& node) {
  const auto* zero = node.input_size() > 2 ? constant_named(graph, node.input(2)) : nullptr;
  switch (zero != nullptr ? zero->data_type() : onnx::TensorProto::UINT8) {
    case onnx::TensorProto::UINT8: return {{0, UINT8_MAX}};
    case onnx::TensorProto::INT8: return {{INT8_MIN, INT8_MAX}};
    case onnx::TensorProto::UINT16: return {{0, UINT16_MAX}};
    case onnx::TensorProto::INT16: return {{INT16_MIN, INT16_MAX}};
    default: return {};
  }
}

}  // namespace faultline::oracle
