#pragma once

#include <array>
#include <string_view>
#include <utility>

#include "oracle/graph/graph.hpp"

namespace faultline::oracle {

/// The operations that ONNX has under another name, with the same inputs and no attributes.
inline constexpr auto kPlainOnnxOps = std::to_array<std::pair<Op, std::string_view>>({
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

}  // namespace faultline::oracle
