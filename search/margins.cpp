#include "search/margins.hpp"

#include "oracle/scores/probabilities.hpp"
#include "search/nsga2_settings.hpp"

namespace faultline::search {

Vector faults_of(const Matrix& margins, std::optional<Index> wrong_model) {
  if (margins.size() == 0) return Vector::Zero(margins.rows());
  Vector faults = (wrong_model ? Vector(margins.col(*wrong_model)) : margins.rowwise().minCoeff())
                      .cwiseMax(-kNsga2.enough_margin);
  if (margins.cols() > 1) {
    Matrix others = margins;
    if (wrong_model) others.col(*wrong_model).setConstant(-INFINITY);
    faults.array() += (kNsga2.enough_margin - others.rowwise().maxCoeff().array()).max(0);
  }
  return faults.cwiseMin(kNsga2.most_fault);
}

Matrix MarginSurrogate::learn(const Matrix& terms, const ModelAnswers& answers) {
  Matrix margins(terms.rows(), answers.size());
  for (Index model = 0; model < margins.cols(); ++model) {
    std::ranges::transform(answers[model], margins.col(model).begin(), &oracle::Answer::margin);
    if (std::ssize(scales_) == model) scales_.push_back(oracle::scale_for(margins.col(model)));
    margins.col(model) = (scales_[model] * margins.col(model))
                             .cwiseMax(-kNsga2.most_fault)
                             .cwiseMin(kNsga2.most_fault);
  }
  surrogate_.learn(terms, margins);
  return margins;
}

}  // namespace faultline::search
