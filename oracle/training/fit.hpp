#pragma once

#include <functional>
#include <string>

#include "data/journal.hpp"
#include "data/transforms.hpp"
#include "oracle/graph/graph.hpp"

namespace faultline::oracle {

struct FitOptions {
  data::Budget budget{.count = 2000};
  int batch = 64;
  double learning_rate = 3e-3;
  data::PoseRange poses;  ///< Each image is shown in a random pose within this range.
  bool tones = false;     ///< And blurred, darkened, brightened or noisy.
  float label_smoothing = 0;
  float prune = 0;  ///< The share of each kernel's smallest weights that is held at zero.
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
Fitted fit(Graph graph, const data::ImageSet& images, const FitOptions& options,
           data::Random random, data::Monitor& monitor);

/// A graph's weights in a journal. `restored` takes them from there, if they are.
void keep(const Graph& graph, const data::Journal& journal);
Graph restored(Graph graph, const data::Journal& journal);

/// Hands out rows in batches, every row once before any row twice.
class Shuffler {
 public:
  Shuffler(std::size_t count, data::Random random) : count_(count), random_(random) {}
  std::vector<std::size_t> next(std::size_t size);

 private:
  std::size_t count_;
  data::Random random_;
  std::vector<std::size_t> waiting_;
};

}  // namespace faultline::oracle
