#pragma once

#include <span>

#include "core/random.hpp"
#include "oracle/gradients/gradients.hpp"

namespace faultline::oracle {

/// The slopes of each image's cross-entropy in its planar pixels.
Matrix loss_slopes(const Gradients& model, const Matrix& pixels, std::span<const int> labels);

/// Signed gradient steps from a random start, within `epsilon` of every pixel.
struct Attack {
  float epsilon = 0;
  int steps = 0;
  float step = 0;

  static Attack fgsm(float epsilon) { return {epsilon, 1, epsilon}; }
  static Attack pgd(float epsilon) { return {epsilon, 10, epsilon / 6}; }

  /// The limit holds for the rounded pixels.
  [[nodiscard]] data::Images on(const Gradients& model, const data::ImageSet& set,
                                const Random& random) const;
};

/// RobOT's: 0.3 for grey images and 0.01 for colour.
inline float usual_epsilon(data::ImageShape shape) { return shape.channels == 1 ? 0.3F : 0.01F; }

}  // namespace faultline::oracle
