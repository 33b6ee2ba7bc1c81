#pragma once

#include "core/random.hpp"
#include "data/images.hpp"
#include "gan/loss_term.hpp"
#include "oracle/graph/torch_graph.hpp"

namespace faultline::gan {

/// The energy distance between generated and real images of each class, in a classifier's features.
/// It pulls each generated image towards the real ones and pushes it from its siblings, which keeps
/// the rare styles that a short adversarial training drops.
class VarietyLoss final : public LossTerm {
 public:
  /// Keeps a reference to `classifier`, whose second output is its features.
  VarietyLoss(const oracle::TorchGraph& classifier, const data::ImageSet& real, int class_count,
              Random random);
  at::Tensor loss(GeneratedBatch& generated) override;

 private:
  const oracle::TorchGraph& classifier_;
  Random random_;
  std::vector<std::vector<std::size_t>> rows_by_class_;
  Matrix real_features_;
  at::Tensor whitening_;
};

}  // namespace faultline::gan
