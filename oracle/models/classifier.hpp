#pragma once

#include <string>

#include "core/matrix.hpp"
#include "data/images.hpp"

namespace faultline::oracle {

/// Anything that labels images. It is all that a search needs of a tested model.
class Classifier {
 public:
  virtual ~Classifier() = default;
  [[nodiscard]] virtual std::string name() const = 0;
  /// Finite log-probabilities, [images, classes of the data], which `answer_of` reads. Several
  /// threads call it at once.
  [[nodiscard]] virtual Matrix log_probabilities(data::ImageView images) const = 0;
};

}  // namespace faultline::oracle
