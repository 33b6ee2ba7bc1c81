#pragma once

#include <onnx/onnx_pb.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>

/// The two forms of a quantised ONNX file, and the constants that they hold.
namespace faultline::oracle {

/// Rewrites each operator on whole numbers, such as QLinearConv, as the float operator between
/// DequantizeLinear and QuantizeLinear (the QDQ form).
void expand_quantised_operators(onnx::ModelProto& model);

/// The end of the name of a tensor that this adds before a QuantizeLinear.
inline constexpr std::string_view kBeforeRounding = "/before_rounding";

/// Null where there is none.
const onnx::TensorProto* constant_named(const onnx::GraphProto& graph, const std::string& name);
/// The value of a constant of one float or byte.
std::optional<float> scalar_named(const onnx::GraphProto& graph, const std::string& name);
/// The least and the greatest number that a QuantizeLinear gives. Nothing for a type of float.
std::optional<std::array<std::int64_t, 2>> whole_range(const onnx::GraphProto& graph,
                                                       const onnx::NodeProto& node);

}  // namespace faultline::oracle
