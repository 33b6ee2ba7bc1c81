#pragma once

#include <span>
#include <vector>

#include "core/matrix.hpp"

namespace faultline::oracle {

/// How unlike the training images' an image's activations are, among those of the same predicted
/// class (Kim, Feldt and Yoo, "Guiding Deep Learning System Testing Using Surprise Adequacy",
/// 2019). A surprise is infinite where the training images cannot define it.
class Surprise {
 public:
  /// `traces` are one layer's activations on training images, a row each.
  Surprise(const Matrix& traces, std::span<const int> predictions, int class_count);

  /// Minus the log of a Gaussian kernel density with Scott's bandwidth, over the neurons that vary
  /// in every class.
  [[nodiscard]] Vector likelihood(const Matrix& traces, std::span<const int> predictions) const;
  /// The distance to the nearest trace of the class, over that trace's to the nearest of another.
  [[nodiscard]] Vector distance(const Matrix& traces, std::span<const int> predictions) const;

 private:
  struct Class {
    Matrix traces;
    Vector gaps;  ///< From each trace to the nearest of another class.
    Eigen::RowVectorXd centre;
    Eigen::MatrixXd whitening;  ///< Makes the kernel a unit normal. Empty when there is no density.
    Eigen::MatrixXd whitened;
    double log_scale = 0;
  };

  std::vector<Index> varying_;
  std::vector<Class> classes_;
};

}  // namespace faultline::oracle
