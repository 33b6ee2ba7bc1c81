#pragma once

#include "oracle/detection/detect.hpp"

namespace faultline::oracle {

/// A gain in accuracy that shows a better way to feed a model.
inline constexpr double kClearlyBetter = 0.03;

/// One way to feed and read a network, and how well it did.
struct Attempt {
  InputForm form;
  Scaling scaling;
  OutputMapping mapping;
  Matrix log_probabilities;
  std::vector<Index> answered;  ///< The rows that are not NaN.
  Vector usual_losses;  ///< Of each image, where the outputs are in the order that names or numbers
                        ///< give.
  Index width = 0;
  double accuracy = 0;
  double unordered = 0;
  double loss = 0;
  double brier = 0;

  /// Scaling the input of a ReLU network hardly changes its answers, but it spoils their
  /// confidence. The Brier score keeps mere timidity from passing for a better fit.
  [[nodiscard]] bool is_beaten_by(const Attempt& other) const {
    return 1.25 * other.loss + 0.01 < loss && other.brier < brier;
  }
};

/// How a model is to be fed and read, however it then does. Its card's own word stands.
struct Imposed {
  std::optional<Scaling> scaling;
  /// It is resized as in this form, in proportion to its own size.
  std::optional<InputForm> resized_as;
  std::optional<std::size_t> output;
  std::optional<float> cut;
  /// Every way that fits about as well as the best is wanted, though that takes more passes.
  bool keeps_equals = true;
  std::size_t most_images = SIZE_MAX;  ///< Of the sample, for a first look.
};

struct Fits {
  /// Those that fit about as well as the best, the chosen one first.
  std::vector<Attempt> attempts;
  /// Its other outputs that tell the classes apart, where no card says which is read.
  std::vector<std::size_t> other_outputs;
};

struct SampledData;

/// Warnings and doubts go to the model. One that `may_be_broken` is not refused for doing badly.
Fits best_attempts(Model& model, SampledData& data, Purpose purpose, const Imposed& imposed = {},
                   bool may_be_broken = false);

}  // namespace faultline::oracle
