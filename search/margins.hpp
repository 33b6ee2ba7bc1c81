#pragma once

#include <optional>
#include <vector>

#include "search/runner.hpp"
#include "search/surrogate.hpp"

namespace faultline::search {

/// From each model's margin for the label, a column each. Least when one model is clearly wrong and
/// another, if there is one, clearly right. It is clipped there, so that a search prefers new
/// failures to more confident ones.
Vector faults_of(const Matrix& margins, std::optional<Index> wrong_model);

/// Predicts each model's margin, since a fault is least on a ridge that no linear prediction
/// follows.
class MarginSurrogate {
 public:
  /// No columns until it has learnt something.
  [[nodiscard]] Matrix predict(const Matrix& terms) const { return surrogate_.predict(terms); }
  /// Returns the margins of these answers, on the scale of the predictions.
  Matrix learn(const Matrix& terms, const ModelAnswers& answers);

 private:
  Surrogate surrogate_;
  std::vector<float> scales_;
};

}  // namespace faultline::search
