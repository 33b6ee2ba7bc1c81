#include "oracle/graph/half_precision.hpp"

#include <fmt/format.h>
#include <onnx/defs/tensor_proto_util.h>
#include <onnx/shape_inference/implementation.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/error.hpp"
#include "oracle/graph/onnx_nodes.hpp"

namespace faultline::oracle {
namespace {

using onnx::TensorProto;

constexpr std::int64_t kFirstOpsetWithWhere = 9;

bool is_half(std::int64_t type) {
  return type == TensorProto::FLOAT16 || type == TensorProto::BFLOAT16;
}

int type_of(const onnx::ValueInfoProto& value) { return value.type().tensor_type().elem_type(); }

bool casts_to_half(const onnx::NodeProto& node) {
  return node.op_type() == "Cast" &&
         std::ranges::any_of(node.attribute(), [](const auto& attribute) {
           return attribute.name() == "to" && is_half(attribute.i());
         });
}

/// Appends the nodes that round one value.
class Rounding {
 public:
  Rounding(onnx::GraphProto& graph, std::string result)
      : graph_(graph), result_(std::move(result)) {}

  void write(const std::string& exact, int type) {
    const std::string x = new_name();
    add_cast(graph_, exact, x, TensorProto::FLOAT);
    const std::string size = add("Abs", {x});
    // Veltkamp's splitting keeps the leading 11 bits, or 8.
    const std::string large =
        add("Mul", {x, constant(type == TensorProto::FLOAT16 ? 0x1p13F + 1 : 0x1p16F + 1)});
    std::string rounded = add("Sub", {large, add("Sub", {large, x})});
    if (type == TensorProto::FLOAT16) {
      // Beside 0.75, float32 has the steps of float16's subnormal numbers.
      const std::string tiny = add("Sub", {add("Add", {x, constant(0.75F)}), constant(0.75F)});
      rounded = where_below(size, 0x1p-14F, tiny, rounded);
      rounded = where_below(size, 65520, rounded, add("Mul", {x, constant(INFINITY)}));
    } else {
      rounded = where_below(size, 0x1p100F, rounded, x);
    }
    add_cast(graph_, rounded, result_, type);
  }

 private:
  std::string new_name() { return fmt::format("{}/rounding/{}", result_, count_++); }

  std::string add(const char* type, const std::vector<std::string>& inputs,
                  const OnnxAttributes& attributes = {}) {
    std::string output = new_name();
    add_node(graph_, type, inputs, output, attributes);
    return output;
  }

  std::string constant(float value) {
    return add("Constant", {}, {onnx::MakeAttribute("value", onnx::ToTensor(value))});
  }

  std::string where_below(const std::string& size, float limit, const std::string& then,
                          const std::string& otherwise) {
    return add("Where", {add("Less", {size, constant(limit)}), then, otherwise});
  }

  onnx::GraphProto& graph_;
  std::string result_;
  int count_ = 0;
};

}  // namespace

std::optional<std::string> with_half_rounding(const std::string& onnx_bytes,
                                              const std::string& name) {
  onnx::ModelProto model;
  if (!model.ParseFromString(onnx_bytes)) return {};
  onnx::GraphProto& graph = *model.mutable_graph();
  if (std::ranges::none_of(graph.input(), is_half, type_of) &&
      std::ranges::none_of(graph.node(), casts_to_half))
    return {};
  for (const auto& opset : model.opset_import()) {
    if (opset.domain().empty() && opset.version() < kFirstOpsetWithWhere)
      throw InputError(name, "it computes in half precision, with an opset before 9",
                       "Export it with a later opset.");
  }
  try {
    onnx::shape_inference::InferShapes(model);
  } catch (const std::exception& error) {
    throw InputError(name, fmt::format("its types cannot be worked out: {}", error.what()),
                     "Export it again.");
  }
  std::map<std::string, int> types;
  for (const auto* values : {&graph.value_info(), &graph.output()}) {
    for (const onnx::ValueInfoProto& value : *values) types[value.name()] = type_of(value);
  }
  google::protobuf::RepeatedPtrField<onnx::NodeProto> nodes;
  nodes.Swap(graph.mutable_node());
  for (onnx::NodeProto& node : nodes) {
    const std::string result = node.output_size() > 0 ? node.output(0) : "";
    const bool rounds = is_half(types[result]) && node.op_type() != "Constant";
    if (rounds) node.set_output(0, result + "/exact");
    *graph.add_node() = std::move(node);
    if (rounds) Rounding(graph, result).write(result + "/exact", types[result]);
  }
  return model.SerializeAsString();
}

}  // namespace faultline::oracle
