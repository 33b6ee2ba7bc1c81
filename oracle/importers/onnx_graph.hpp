#pragma once

#include <string>

#include "oracle/graph/graph.hpp"

namespace faultline::oracle {

/// Translates the named outputs of a self-contained ONNX model, for samples of the shape `input`.
/// `batch` is a batch size that the model accepts. Throws `GraphError` on an operator that the
/// graph cannot express. The caller compares the result with the model before trusting it.
Graph import_onnx(const std::string& bytes, const Shape& input, std::int64_t batch,
                  const std::vector<std::string>& outputs);

}  // namespace faultline::oracle
