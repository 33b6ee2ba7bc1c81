#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

namespace faultline::gan {

/// One batch of the generator's work, as a loss term sees it.
struct Drawn {
  at::Tensor pixels;  ///< [N, C, H, W] in [0, 1]. Gradients flow back to the generator.
  std::vector<int> classes;
};

/// An addition to the generator's adversarial loss.
class LossTerm {
 public:
  virtual ~LossTerm() = default;
  /// A scalar, already weighted.
  virtual at::Tensor loss(const Drawn& drawn) = 0;
};

}  // namespace faultline::gan
