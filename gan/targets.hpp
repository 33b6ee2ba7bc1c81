#pragma once

#include <vector>

#include "core/matrix.hpp"

namespace faultline::gan {

/// What one image is generated for.
struct Target {
  int model = 0;     ///< The target that is to be wrong.
  int answer = 0;    ///< The wrong class that it is to give.
  Index neuron = 0;  ///< The neuron that is to fire, numbered through all the targets.
};

/// The targets that a tuned generator can be given. The last values of its latent vector choose
/// one: the first picks the model and the answer, and the second, if any, the neuron. Standard
/// normal values make all targets equally likely, so sampling and searching need not know of them.
struct TargetEncoding {
  int models = 0;  ///< 0 for a plain generator.
  int classes = 0;
  Index neurons = 0;

  [[nodiscard]] Index gene_count() const { return (models > 0 ? 1 : 0) + (neurons > 0 ? 1 : 0); }
  [[nodiscard]] Index answer_count() const { return static_cast<Index>(models) * classes; }
  /// The generator is told a target's answer and its neuron, each one-hot, in so many values.
  [[nodiscard]] Index input_size() const { return answer_count() + neurons; }

  [[nodiscard]] Target chosen_by(const Matrix& latents, Index row, int label) const;
  /// The last value of a latent vector that aims at this neuron.
  [[nodiscard]] float gene_for(Index neuron) const;
};

}  // namespace faultline::gan
