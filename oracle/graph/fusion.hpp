#pragma once

#include <string>

namespace faultline::oracle {

/// An ONNX file from `to_onnx`, with batch normalisations folded into the layers before them. ONNX
/// Runtime folds only those that follow a plain convolution at once.
std::string with_norms_folded(const std::string& onnx_bytes);

}  // namespace faultline::oracle
