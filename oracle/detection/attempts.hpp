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

/// The attempts that fit about as well as the best, the chosen one first. With `scaling`, the model
/// is to be fed so, however it does, and resized so, unless its card says otherwise. Warnings go to
/// the model.
std::vector<Attempt> best_attempts(Model& model, const data::Dataset& dataset, Purpose purpose,
                                   const std::optional<Scaling>& scaling = {},
                                   const std::optional<data::Resizing>& resizing = {});

/// Such a model is slow, so it is tried on fewer images.
inline bool is_large(const InputForm& form) { return form.image.area() > 160UL * 160; }

}  // namespace faultline::oracle
