#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/matrix.hpp"
#include "data/images.hpp"

namespace faultline::oracle {

/// What a model makes of an image with a known label.
struct Answer {
  int label = kNoAnswer;
  float margin = 0;  ///< The log-odds of the true label against the best other output.
};

/// Anything that labels images. It is all that a search needs of a tested model.
class Classifier {
 public:
  virtual ~Classifier() = default;
  [[nodiscard]] virtual std::string name() const = 0;
  /// Finite log-probabilities, [images, classes of the data], which `answer_of` reads. Several
  /// threads call it at once.
  [[nodiscard]] virtual Matrix log_probabilities(data::ImageView images) const = 0;
  /// From one pass, likewise.
  [[nodiscard]] virtual std::vector<Answer> answers(data::ImageView images,
                                                    std::span<const int> labels) const;
};

}  // namespace faultline::oracle
