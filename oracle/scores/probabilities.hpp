#pragma once

#include <span>

#include "core/matrix.hpp"
#include "oracle/criteria/criterion.hpp"

namespace faultline::oracle {

Matrix log_softmax(const Matrix& logits);

/// A row that names no class holds one of these throughout, so every class has a probability of 0.
inline constexpr float kOtherOutputScore = -2e9F;  ///< An output that is no class of the data won.
inline constexpr float kNotANumberScore = -4e9F;   ///< The model answered NaN or infinity.

/// The class that the deployed model answers, or `kNoAnswer`.
int answer_of(const Matrix& scores, Index row);

/// The score of `label` less the best other score: positive when `label` wins.
float margin(const Matrix& scores, Index row, int label);
Vector margins(const Matrix& scores, int label);
/// What to multiply a model's scores by, given its margins on ordinary images. It is 1, but for a
/// model whose scores are so large that they cannot be log-odds, as when it is fed raw pixels.
float scale_for(const Vector& margins);
/// A margin from which a calibrated classifier counts as sure: odds of 20 to 1.
inline constexpr float kSureMargin = 3;

/// The mean negative log-probability of the labels.
double cross_entropy(const Matrix& log_probabilities, std::span<const int> labels);
/// The mean squared distance between the probabilities and the one-hot labels.
double brier_score(const Matrix& log_probabilities, std::span<const int> labels);
/// By the top class.
double accuracy(const Matrix& scores, std::span<const int> labels);

}  // namespace faultline::oracle
