#include "oracle/scores/probabilities.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "oracle/scores/neighbours.hpp"

namespace faultline::oracle {

Matrix log_softmax(const Matrix& logits) {
  Matrix result = logits;
  for (auto row : result.rowwise()) {
    row.array() -= row.maxCoeff();
    row.array() -= std::log(row.array().exp().sum());
  }
  return result;
}

int answer_of(const Matrix& scores, Index row) {
  const float first = scores(row, 0);
  return first == kOtherOutputScore || first == kNotANumberScore ? kNoAnswer
                                                                 : top_class(scores, row);
}

float margin(const Matrix& scores, Index row, int label) {
  float other = std::numeric_limits<float>::lowest();
  for (int k = 0; k < scores.cols(); ++k) {
    if (k != label) other = std::max(other, scores(row, k));
  }
  return scores(row, label) - other;
}

Vector margins(const Matrix& scores, int label) {
  return Vector::NullaryExpr(scores.rows(), [&](Index row) { return margin(scores, row, label); });
}

float scale_for(const Vector& margins) {
  constexpr float kUsualMargin = 12;
  const float median = quantile(margins.cwiseAbs(), 0.5);
  return median > 5 * kUsualMargin ? kUsualMargin / median : 1;
}

double cross_entropy(const Matrix& log_probabilities, std::span<const int> labels) {
  double total = 0;
  for (Index row = 0; row < std::ssize(labels); ++row) total -= log_probabilities(row, labels[row]);
  return total / std::max(1.0, static_cast<double>(labels.size()));
}

double brier_score(const Matrix& log_probabilities, std::span<const int> labels) {
  Matrix errors = log_probabilities.array().exp();
  for (Index row = 0; row < errors.rows(); ++row) errors(row, labels[row]) -= 1;
  return errors.rowwise().squaredNorm().mean();
}

double accuracy(const Matrix& scores, std::span<const int> labels) {
  return accuracy(top_class_criterion().judge_all(scores, labels));
}

}  // namespace faultline::oracle
