#pragma once

#include "core/monitor.hpp"
#include "oracle/training/fit.hpp"

namespace faultline::oracle {

/// Images to train on, and others to choose the checkpoint by.
struct TrainingSets {
  data::ImageSet training;
  data::ImageSet validation;
};

struct Repaired {
  Graph graph;
  std::int64_t steps = 0;       ///< All that were taken.
  std::int64_t kept_steps = 0;  ///< Those of the checkpoint that was kept.
};

/// A ReLU unit that is never active gets no gradient, and is lost to training. This gives those
/// that none of the `images` activates small random weights. Pruned weights stay zero.
Graph with_dead_units_revived(Graph graph, data::ImageView images, Random random);

/// A peak learning rate in proportion to the graph's weights, since Adam's steps ignore their size.
double usual_learning_rate(const Graph& graph);

/// Fine-tunes on real images and findings, and keeps the checkpoint that does best in validation,
/// where a point of real accuracy is worth ten on findings. The findings are repeated, in mild
/// poses, until they are about `share` of the images.
Repaired repair(Graph graph, const TrainingSets& real, const TrainingSets& findings, double share,
                FitOptions options, Random random, Monitor& monitor);

}  // namespace faultline::oracle
