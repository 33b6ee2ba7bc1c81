#pragma once

#include "oracle/conversion/paired_graphs.hpp"

namespace faultline::oracle {

/// What one change does to the answers, to the first order, with all others undone.
struct Blame {
  Value value = 0;
  /// The mean square of its effect on the margin of each image's answer.
  double score = 0;
  /// The same for one part of it: a quantiser's clipping, or a layer's bias.
  double part_score = 0;

  // Of a quantiser's exact values.
  float least = 0;
  float greatest = 0;
  double clipped = 0;  ///< The share that lies outside its range.
  double mean_square = 0;
  Vector channel_peaks;
  /// Some of them, each with the square of its gradient.
  std::vector<std::array<float, 2>> samples;
};

/// One backward pass blames every change at once: the gradient at its output, times its error. The
/// gradient is that of the exact network, since a badly quantised one is too far from linear. The
/// greatest comes first.
std::vector<Blame> blame_changes(const PairedGraphs& graphs, const Matrix& rows);

/// The axis of a node's output, with the batch, along which its channels lie.
std::int64_t channel_axis_of(const Node& node);
/// All its other axes.
std::vector<std::int64_t> other_axes_of(const Node& node);

}  // namespace faultline::oracle
