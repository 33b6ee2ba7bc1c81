#include "search/margins.hpp"

#include "oracle/scores/probabilities.hpp"

namespace faultline::search {
namespace {

constexpr float kEnoughMargin = 2;
constexpr float kMostFault = 20;

}  // namespace

Vector faults_of(const Matrix& margins, std::optional<Index> wrong_model) {
  if (margins.size() == 0) return Vector::Zero(margins.rows());
  Vector faults = (wrong_model ? Vector(margins.col(*wrong_model)) : margins.rowwise().minCoeff())
                      .cwiseMax(-kEnoughMargin);
  if (margins.cols() > 1) {
    Matrix others = margins;
    if (wrong_model) others.col(*wrong_model).setConstant(-INFINITY);
    faults.array() += (kEnoughMargin - others.rowwise().maxCoeff().array()).max(0);
  }
  return faults.cwiseMin(kMostFault);
}

Matrix MarginSurrogate::learn(const Matrix& terms, const std::vector<Matrix>& answers, int label) {
  Matrix margins(terms.rows(), answers.size());
  for (Index model = 0; model < margins.cols(); ++model) {
    margins.col(model) = oracle::margins(answers[model], label);
    if (std::ssize(scales_) == model) scales_.push_back(oracle::scale_for(margins.col(model)));
    margins.col(model) =
        (scales_[model] * margins.col(model)).cwiseMax(-kMostFault).cwiseMin(kMostFault);
  }
  surrogate_.learn(terms, margins);
  return margins;
}

}  // namespace faultline::search
