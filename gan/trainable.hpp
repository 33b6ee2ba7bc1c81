#pragma once

#include <algorithm>

#include "oracle/graph/torch_graph.hpp"
#include "oracle/training/adam.hpp"
#include "oracle/training/checkpoint.hpp"

/// The two networks of a GAN in training, each with its optimiser.
namespace faultline::gan {

/// The learning rate's factor: 1 for half of the budget, and then falling nearly to 0.
inline double rate_decay(double done) { return std::min(1.0, 2 * (1.03 - done)); }
/// Full steps with a new optimiser would wreck a trained generator, so its rate rises over these.
inline constexpr double kRateWarmUpSteps = 40;

/// A generator, with a running average of its weights.
struct AveragedGenerator {
  AveragedGenerator(const oracle::Graph& graph, double momentum, bool reduced_precision);

  /// Moves the average this share of the way to the network.
  void update_average(double share) const;
  [[nodiscard]] oracle::TrainingState training_state() const;

  oracle::TorchGraph network;
  oracle::TorchGraph average;
  oracle::Adam adam;
};

/// A projection discriminator. Its logits are: real or fake, each class's addition to that, and
/// optionally those of an ACGAN's class head.
struct Discriminator {
  Discriminator(const oracle::Graph& graph, int classes, bool reduced_precision,
                double weight_decay = 0);

  /// The `real` and the `fake` inputs both have these `labels`. No gradient flows to them.
  [[nodiscard]] at::Tensor own_loss(const at::Tensor& real, const at::Tensor& fake,
                                    const at::Tensor& labels) const;
  [[nodiscard]] at::Tensor generator_loss(const at::Tensor& fake, const at::Tensor& labels,
                                          double class_weight = 0) const;
  /// Minimises its own loss, and returns that. Its weights take no gradients afterwards.
  at::Tensor step(const at::Tensor& real, const at::Tensor& fake, const at::Tensor& labels,
                  double rate);
  [[nodiscard]] oracle::TrainingState training_state() const;

  int class_count;
  oracle::TorchGraph network;
  oracle::Adam adam;
};

}  // namespace faultline::gan
