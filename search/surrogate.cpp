#include "search/surrogate.hpp"

#include <Eigen/Cholesky>

#include <cmath>

namespace faultline::search {
namespace {

/// A row's weight falls by a factor of e with each so many later rows.
constexpr double kMemory = 1000;
constexpr double kRidge = 10;
constexpr Index kRefitEvery = 32;

}  // namespace

Matrix Surrogate::predict(const Matrix& features) const {
  Matrix predictions(features.rows(), weights_.cols());
  // A matrix product would first repack the features, which costs more than these few columns.
  for (Index column = 0; column < weights_.cols(); ++column)
    predictions.col(column) = features * weights_.col(column);
  return predictions;
}

void Surrogate::learn(const Matrix& features, const Matrix& targets) {
  if (features.rows() == 0) return;
  if (gram_.size() == 0) {
    gram_.setZero(features.cols(), features.cols());
    moments_.setZero(features.cols(), targets.cols());
    weights_.setZero(features.cols(), targets.cols());
  }
  const double kept = std::exp(-static_cast<double>(features.rows()) / kMemory);
  const Eigen::MatrixXd columns = features.transpose().cast<double>();
  (gram_ *= kept).selfadjointView<Eigen::Lower>().rankUpdate(columns);
  moments_ = kept * moments_ + columns * targets.cast<double>();
  unfitted_ += features.rows();
  if (unfitted_ < kRefitEvery) return;
  unfitted_ = 0;
  Eigen::MatrixXd damped = gram_;
  damped.diagonal().array() += kRidge;
  weights_ = Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>>(damped).solve(moments_).cast<float>();
}

}  // namespace faultline::search
