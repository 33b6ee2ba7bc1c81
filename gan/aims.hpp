#pragma once

#include <vector>

#include "data/matrix.hpp"

namespace faultline::gan {

/// What one image is drawn for.
struct Aim {
  int model = 0;     ///< The target that is to be wrong.
  int answer = 0;    ///< The wrong class that it is to give.
  Index neuron = 0;  ///< The neuron that is to fire, numbered through all the targets.
};

/// The aims that a tuned generator can be given. The last values of its latent vector choose one:
/// the first picks the model and the answer, and the second, if any, the neuron. Standard normal
/// values make all aims equally likely, so sampling and searching need not know of them.
struct Aims {
  int models = 0;  ///< 0 for a plain generator.
  int classes = 0;
  Index neurons = 0;

  [[nodiscard]] Index gene_count() const { return (models > 0 ? 1 : 0) + (neurons > 0 ? 1 : 0); }
  [[nodiscard]] Index answer_count() const { return static_cast<Index>(models) * classes; }
  /// The generator is told an aim by marks in a vector of this size.
  [[nodiscard]] Index input_size() const { return answer_count() + neurons; }

  [[nodiscard]] Aim chosen_by(const Matrix& latents, Index row, int label) const;
  [[nodiscard]] Index answer_mark(const Aim& aim) const {
    return static_cast<Index>(aim.model) * classes + aim.answer;
  }
  [[nodiscard]] std::vector<Index> marks(const Aim& aim) const;
  /// The last value of a latent vector that aims at this neuron.
  [[nodiscard]] float gene_for(Index neuron) const;
};

}  // namespace faultline::gan
