#pragma once

#include "data/results/explanation.hpp"
#include "oracle/conversion/blame.hpp"
#include "oracle/conversion/onnx_editor.hpp"

namespace faultline::oracle {

/// All but its share. `file` is null for a candidate that is not ONNX.
Cause cause_of(const Blame& blame, const PairedGraphs& graphs, const OnnxEditor* file);
/// Likewise for the node at which the two graphs part, and for one that overflows with this `peak`.
Cause parting_cause(const Node& node, const OnnxEditor* file);
Cause overflow_cause(const Node& node, double peak);

/// The file's name for a node's output, or else ours.
std::string tensor_name(const Node& node);

}  // namespace faultline::oracle
