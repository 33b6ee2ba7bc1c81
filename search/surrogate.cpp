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

Vector Surrogate::predict(const Matrix& features) const {
  return weights_.size() == 0 ? Vector::Zero(features.rows()).eval() : (features * weights_).eval();
}

void Surrogate::learn(const Matrix& features, const Vector& targets) {
  if (features.rows() == 0) return;
  if (gram_.size() == 0) {
    gram_.setZero(features.cols(), features.cols());
    moments_.setZero(features.cols());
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
  weights_ = damped.llt().solve(moments_).cast<float>();
}

}  // namespace faultline::search
