#include "gan/feature_discriminator.hpp"

#include "gan/trainable.hpp"
#include "oracle/training/layers.hpp"

namespace faultline::gan {
namespace {

using oracle::Op;

/// Without both, it learns a small data set by heart, and the generator decays.
constexpr float kDropout = 0.5F;
constexpr double kWeightDecay = 1;

oracle::Value last_maps_of(const oracle::Graph& classifier) {
  return std::ranges::find(classifier.nodes(), Op::dense, &oracle::Node::op)->inputs.at(0);
}

/// To a logit for real or fake, and each class's addition to it.
oracle::Graph make_head(const oracle::Shape& maps, int class_count, const Random& random) {
  oracle::Layers net(maps, random);
  net.dense(256).apply(Op::leaky_relu, 0.2F).dense(256).apply(Op::leaky_relu, 0.2F);
  return net.dense(1 + class_count).output("logits").graph;
}

at::Tensor dropout_mask(Index rows, const oracle::Shape& shape, Random& random) {
  Matrix gains(rows, oracle::size_of(shape));
  for (float& gain : gains.reshaped<Eigen::RowMajor>())
    gain = random.uniform() < kDropout ? 0 : 1 / (1 - kDropout);
  return oracle::to_tensor(gains, shape);
}

}  // namespace

std::shared_ptr<LossTerm> feature_discriminator(const oracle::TorchGraph& classifier,
                                                int class_count, double rate,
                                                bool reduced_precision, const Random& random) {
  const oracle::Value maps = last_maps_of(classifier.graph());
  const oracle::Shape shape = classifier.graph().shape(maps);
  Discriminator head(make_head(shape, class_count, random), class_count, reduced_precision,
                     kWeightDecay);
  Random dropout = random.fork("dropout");
  return term_of([=, &classifier](GeneratedBatch& generated) mutable {
    const at::Tensor mask = dropout_mask(std::ssize(generated.classes), shape, dropout);
    const at::Tensor fake = generated.value_of(classifier, maps).mul(mask);
    const at::Tensor real = classifier.trace(generated.real).at(maps).to(at::kFloat).mul(mask);
    head.step(real, fake, generated.labels(), rate);
    return head.generator_loss(fake, generated.labels());
  });
}

}  // namespace faultline::gan
