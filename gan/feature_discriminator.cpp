#include "gan/feature_discriminator.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/softplus.h>

#include "oracle/training/adam.hpp"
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

class FeatureDiscriminator final : public LossTerm {
 public:
  FeatureDiscriminator(const oracle::TorchGraph& classifier, int class_count, double rate,
                       bool reduced_precision, const Random& random)
      : classifier_(classifier),
        maps_(last_maps_of(classifier.graph())),
        rate_(rate),
        random_(random.fork("dropout")),
        head_(make_head(classifier.graph().shape(maps_), class_count, random), reduced_precision),
        adam_(head_.parameters(), 0, 0.99, kWeightDecay) {}

  at::Tensor loss(GeneratedBatch& generated) override {
    const at::Tensor columns = oracle::to_tensor(generated.classes).add(1).unsqueeze(1);
    const auto realness = [&](const at::Tensor& logits) {
      return logits.slice(1, 0, 1).add(logits.gather(1, columns));
    };
    const oracle::Shape& shape = classifier_.graph().shape(maps_);
    Matrix gains(std::ssize(generated.classes), oracle::size_of(shape));
    for (float& gain : gains.reshaped<Eigen::RowMajor>())
      gain = random_.uniform() < kDropout ? 0 : 1 / (1 - kDropout);
    const at::Tensor mask = oracle::to_tensor(gains, shape);
    const at::Tensor fake = generated.value_of(classifier_, maps_).mul(mask);
    const at::Tensor real = classifier_.trace(generated.real).at(maps_).to(at::kFloat).mul(mask);
    head_.set_trainable(true);
    const auto seen = head_.forward(at::cat({real, fake.detach()}))[0].chunk(2);
    adam_.minimise(
        at::softplus(realness(seen[0]).neg()).add(at::softplus(realness(seen[1]))).mean(), rate_);
    head_.set_trainable(false);
    return at::softplus(realness(head_.forward(fake)[0]).neg()).mean();
  }

 private:
  const oracle::TorchGraph& classifier_;
  oracle::Value maps_;
  double rate_;
  Random random_;
  oracle::TorchGraph head_;
  oracle::Adam adam_;
};

}  // namespace

std::shared_ptr<LossTerm> feature_discriminator(const oracle::TorchGraph& classifier,
                                                int class_count, double rate,
                                                bool reduced_precision, const Random& random) {
  return std::make_shared<FeatureDiscriminator>(classifier, class_count, rate, reduced_precision,
                                                random);
}

}  // namespace faultline::gan
