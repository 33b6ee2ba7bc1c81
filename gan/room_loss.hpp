#pragma once

#include <vector>

#include "gan/loss_term.hpp"
#include "oracle/referee/referee.hpp"

namespace faultline::gan {

/// Keeps each image clear of recent ones of its class, and within reach of real ones, both by the
/// pixel distance that decides on near copies. Without it, tuning draws a few faults many times.
class RoomLoss final : public LossTerm {
 public:
  /// Keeps a reference to the referee, and never consults its networks.
  RoomLoss(const oracle::Referee& referee, data::ImageShape shape);
  at::Tensor loss(Drawn& drawn) override;

 private:
  /// The sketches of a class's latest images, in a ring.
  struct Recent {
    Matrix sketches;
    Index next = 0;
    void add(const RowVector& sketch);
  };

  const oracle::Referee& referee_;
  data::ImageShape shape_;
  std::vector<Recent> recent_;
};

}  // namespace faultline::gan
