#include "gan/trainable.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/cross_entropy_loss.h>
#include <ATen/ops/softplus.h>
#include <c10/core/GradMode.h>

namespace faultline::gan {
namespace {

at::Tensor realness(const at::Tensor& logits, const at::Tensor& labels) {
  return logits.select(1, 0).add(logits.gather(1, labels.add(1).unsqueeze(1)).squeeze(1));
}

/// 0 without a class head.
at::Tensor class_loss(const at::Tensor& logits, const at::Tensor& labels, int class_count) {
  if (logits.size(1) == 1 + class_count) return logits.new_zeros({});
  return at::cross_entropy_loss(logits.slice(1, 1 + class_count), labels);
}

}  // namespace

AveragedGenerator::AveragedGenerator(const oracle::Graph& graph, double momentum,
                                     bool reduced_precision)
    : network(graph, reduced_precision),
      average(graph),
      adam(network.parameters(), momentum, 0.99) {
  network.set_trainable(true);
}

void AveragedGenerator::update_average(double share) const {
  const c10::NoGradGuard no_gradients;
  for (std::size_t i = 0; i < average.parameters().size(); ++i)
    average.parameters()[i].lerp_(network.parameters()[i], std::min(1.0, share));
}

oracle::TrainingState AveragedGenerator::training_state() const {
  return {{"generator", network.weights()},
          {"average", average.weights()},
          {"generator's adam", adam.state()}};
}

Discriminator::Discriminator(const oracle::Graph& graph, int classes, bool reduced_precision,
                             double weight_decay)
    : class_count(classes),
      network(graph, reduced_precision),
      adam(network.parameters(), 0, 0.99, weight_decay) {}

at::Tensor Discriminator::own_loss(const at::Tensor& real, const at::Tensor& fake,
                                   const at::Tensor& labels) const {
  const auto logits = network.forward(at::cat({real, fake.detach()}))[0].chunk(2);
  return at::softplus(realness(logits[0], labels).neg())
      .add(at::softplus(realness(logits[1], labels)))
      .mean()
      .add(class_loss(logits[0], labels, class_count));
}

at::Tensor Discriminator::generator_loss(const at::Tensor& fake, const at::Tensor& labels,
                                         double class_weight) const {
  const at::Tensor logits = network.forward(fake)[0];
  return at::softplus(realness(logits, labels).neg())
      .mean()
      .add(class_loss(logits, labels, class_count), class_weight);
}

at::Tensor Discriminator::step(const at::Tensor& real, const at::Tensor& fake,
                               const at::Tensor& labels, double rate) {
  network.set_trainable(true);
  at::Tensor loss = own_loss(real, fake, labels);
  adam.minimise(loss, rate);
  network.set_trainable(false);
  return loss;
}

oracle::TrainingState Discriminator::training_state() const {
  return {{"discriminator", network.weights()}, {"discriminator's adam", adam.state()}};
}

}  // namespace faultline::gan
