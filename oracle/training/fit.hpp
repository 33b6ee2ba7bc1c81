#pragma once

#include <functional>
#include <string>

#include "core/monitor.hpp"
#include "data/journal.hpp"
#include "data/transforms.hpp"
#include "oracle/graph/graph.hpp"

namespace faultline::oracle {

struct FitOptions {
  Budget budget{.count = 2000};
  int batch = 64;
  double learning_rate = 3e-3;
  data::PoseRange poses;  ///< Each image is shown in a random pose within this range.
  bool tones = false;     ///< And blurred, darkened, brightened or noisy.
  double blends = 0;      ///< The share of each batch that `with_blends` makes ambiguous.
  float prune = 0;        ///< The share of each kernel's smallest weights that is held at zero.
  bool keeps_pruning = false;  ///< Or else the zeros of each kernel that has many are held.
  bool reduced_precision = false;
  std::string stage = "training";  ///< For progress.
  /// Gets the model after each tenth of the budget.
  std::function<void(Graph graph, std::int64_t steps)> checkpoint;
  data::Journal journal;  ///< The training goes on from what it holds.
};

struct Fitted {
  Graph graph;
  std::int64_t steps = 0;
};

/// Trains a graph from pixels in [0, 1], laid out [C, H, W], whose first output is logits.
Fitted fit(Graph graph, const data::ImageSet& images, const FitOptions& options, Random random,
           Monitor& monitor);

}  // namespace faultline::oracle
