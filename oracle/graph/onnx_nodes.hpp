#pragma once

#include <onnx/defs/attr_proto_util.h>
#include <onnx/onnx_pb.h>

#include <array>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "oracle/graph/graph.hpp"

namespace faultline::oracle {

using OnnxName = std::pair<Op, std::string_view>;
/// The operations that ONNX has under another name, with the same inputs and no attributes.
inline constexpr auto kPlainOnnxOps = std::to_array<OnnxName>({
    {Op::relu, "Relu"},
    {Op::sigmoid, "Sigmoid"},
    {Op::tanh, "Tanh"},
    {Op::softplus, "Softplus"},
    {Op::erf, "Erf"},
    {Op::sqrt, "Sqrt"},
    {Op::log, "Log"},
    {Op::add, "Add"},
    {Op::subtract, "Sub"},
    {Op::multiply, "Mul"},
    {Op::divide, "Div"},
    {Op::maximum, "Max"},
    {Op::minimum, "Min"},
});

using OnnxAttributes = std::vector<onnx::AttributeProto>;

/// Appends a node without a name.
inline void add_node(onnx::GraphProto& graph, std::string_view type,
                     const std::vector<std::string>& inputs, const std::string& output,
                     const OnnxAttributes& attributes = {}) {
  onnx::NodeProto& node = *graph.add_node();
  node.set_op_type(std::string(type));
  node.mutable_input()->Add(inputs.begin(), inputs.end());
  node.add_output(output);
  node.mutable_attribute()->Add(attributes.begin(), attributes.end());
}

inline void add_cast(onnx::GraphProto& graph, const std::string& input, const std::string& output,
                     int type) {
  add_node(graph, "Cast", {input}, output, {onnx::MakeAttribute("to", type)});
}

}  // namespace faultline::oracle
