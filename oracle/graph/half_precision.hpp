#pragma once

#include <optional>
#include <string>

namespace faultline::oracle {

/// On a CPU, ONNX Runtime computes float16 and bfloat16 models in float32 throughout, which hides
/// their rounding and overflow. This gives the model with each such value rounded by arithmetic
/// that stays, or nothing when it has none. `name` is for messages.
std::optional<std::string> with_half_rounding(const std::string& onnx_bytes,
                                              const std::string& name);

}  // namespace faultline::oracle
