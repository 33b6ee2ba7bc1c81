#pragma once

#include <map>
#include <string>

#include "oracle/graph/graph.hpp"

namespace faultline::oracle {

/// The graph as the bytes of an ONNX file: opset 17, float32, any batch size.
std::string to_onnx(const Graph& graph, const std::map<std::string, std::string>& metadata = {});

}  // namespace faultline::oracle
