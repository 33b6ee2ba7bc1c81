#pragma once

#include "data/matrix.hpp"

namespace faultline::search {

/// Ridge regression that learns as it goes and slowly forgets, to forecast a costly measurement.
class Surrogate {
 public:
  /// Zeros until it has learnt something.
  [[nodiscard]] Vector predict(const Matrix& features) const;
  void learn(const Matrix& features, const Vector& targets);

 private:
  Eigen::MatrixXd gram_;  ///< Its lower triangle.
  Eigen::VectorXd moments_;
  Vector weights_;
  Index unfitted_ = 0;
};

}  // namespace faultline::search
