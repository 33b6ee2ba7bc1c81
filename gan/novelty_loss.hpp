#pragma once

#include <vector>

#include "gan/loss_term.hpp"
#include "oracle/referee/cnn_referee.hpp"

namespace faultline::gan {

/// Keeps each image clear of recent ones of its class, and near enough to real ones, both by the
/// pixel distance that decides on near duplicates. Without it, tuning generates a few faults many
/// times.
class NoveltyLoss final : public LossTerm {
 public:
  /// Keeps a reference to the referee, and never consults its networks.
  NoveltyLoss(const oracle::CnnReferee& referee, data::ImageShape shape);
  at::Tensor loss(GeneratedBatch& generated) override;

 private:
  /// The embeddings of a class's latest images, in a ring.
  struct Recent {
    Matrix embeddings;
    Index next = 0;
    void add(const RowVector& embedding);
  };

  const oracle::CnnReferee& referee_;
  data::ImageShape shape_;
  std::vector<Recent> recent_;
};

}  // namespace faultline::gan
