#pragma once

#include "oracle/conversion/blame.hpp"
#include "oracle/conversion/onnx_editor.hpp"

/// Each adds one kind of cure. The `blamed` come the greatest first.
namespace faultline::oracle {

/// Gives the quantisers that matter the range with the least error, where each value's error counts
/// by its gradient.
void add_ranges(const std::vector<Blame>& blamed, const PairedGraphs& graphs,
                const OnnxEditor& file, Cure& cure);

/// Moves each layer's bias in turn, so that its output has the exact one's mean on the `rows`. The
/// `graphs` are of the file with the cure so far.
void add_bias_shifts(const PairedGraphs& graphs, const Matrix& rows, Cure& cure);

/// Leaves the changes with the most blame for their arithmetic in float, up to this share of it.
/// Returns the share that is then in float.
double add_float_layers(const std::vector<Blame>& blamed, const PairedGraphs& graphs,
                        const OnnxEditor& file, double most_share, Cure& cure);

}  // namespace faultline::oracle
