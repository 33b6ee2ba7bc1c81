#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/matrix.hpp"
#include "data/images.hpp"
#include "oracle/criteria/criterion.hpp"

namespace faultline::oracle {

/// Anything that labels images. It is all that a search needs of a tested model.
class Classifier {
 public:
  virtual ~Classifier() = default;
  [[nodiscard]] virtual std::string name() const = 0;
  /// Finite log-probabilities, [images, classes of the data], which its criterion reads. Several
  /// threads call it at once.
  [[nodiscard]] virtual Matrix log_probabilities(data::ImageView images) const = 0;
  [[nodiscard]] virtual const Criterion& criterion() const { return top_class_criterion(); }

  /// Those scores, as its criterion judges them.
  [[nodiscard]] virtual std::vector<Answer> answers(data::ImageView images,
                                                    std::span<const int> labels) const {
    return criterion().judge_all(log_probabilities(images), labels);
  }
  /// One that is quicker, and a little off. It may steer a search. Null where there is none.
  [[nodiscard]] virtual std::shared_ptr<const Classifier> stand_in() const { return nullptr; }
  /// It scales a picture down to this side with antialiasing, so it needs no finer pixels. 0 where
  /// it needs them all.
  [[nodiscard]] virtual int needed_side() const { return 0; }
};

/// The side that serves them all, or 0.
inline int needed_side(std::span<const Classifier* const> models) {
  int side = 0;
  for (const Classifier* model : models) {
    if (model->needed_side() == 0) return 0;
    side = std::max(side, model->needed_side());
  }
  return side;
}

}  // namespace faultline::oracle
