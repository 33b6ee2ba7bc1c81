#pragma once

#include "core/matrix.hpp"

namespace faultline::search {

/// Ridge regression that learns as it goes and slowly forgets, to predict costly measurements.
class Surrogate {
 public:
  /// A column to a measurement, and none until it has learnt something.
  [[nodiscard]] Matrix predict(const Matrix& features) const;
  void learn(const Matrix& features, const Matrix& targets);

 private:
  Eigen::MatrixXd gram_;  ///< Its lower triangle.
  Eigen::MatrixXd moments_;
  Eigen::MatrixXf weights_;
  Index unfitted_ = 0;
};

}  // namespace faultline::search
