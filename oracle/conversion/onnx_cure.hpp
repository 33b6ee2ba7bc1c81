#pragma once

#include <onnx/onnx_pb.h>

#include "oracle/conversion/onnx_editor.hpp"

namespace faultline::oracle {

/// Changes a model in the QDQ form, as `OnnxEditor::cured` says.
void apply_cure(const Cure& cure, const Graph& restored, onnx::ModelProto& model);

}  // namespace faultline::oracle
