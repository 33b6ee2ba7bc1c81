#pragma once

#include <string>
#include <vector>

#include "oracle/graph/session.hpp"

namespace faultline::oracle {

/// Passes of an ONNX model on OpenVINO, which computes in bfloat16 or int8 where the CPU can. They
/// are quicker than ONNX Runtime's, and a little off. Empty where they would be no quicker, or
/// might hide a NaN, or OpenVINO cannot run the model. Without `output_names`, it gives all the
/// outputs.
Forward stand_in_for(const std::string& onnx_bytes, const Shape& sample,
                     const std::vector<std::string>& output_names, bool is_quantised);

}  // namespace faultline::oracle
