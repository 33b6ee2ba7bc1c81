#pragma once

#include <onnx/onnx_pb.h>

#include <map>
#include <string>
#include <vector>

#include "oracle/graph/graph.hpp"

namespace faultline::oracle {

/// What a run of an ONNX model shows of it. It points into the model.
struct OnnxProbe {
  OnnxProbe(const onnx::ModelProto& model, const Shape& input, std::int64_t batch,
            const std::vector<std::string>& outputs);

  std::string image;  ///< The input's name.
  /// The nodes that the outputs need and whose results depend on the pixels.
  std::vector<const onnx::NodeProto*> nodes;
  /// Their other inputs, and the results of those whose shape is not worked out from a formula.
  std::map<std::string, Weight> known;
  std::int64_t opset = 0;
};

bool is_reshape(const std::string& type);

}  // namespace faultline::oracle
