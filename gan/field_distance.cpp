#include "gan/field_distance.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "oracle/scores/neighbours.hpp"

namespace faultline::gan {
namespace {

constexpr int kMixSteps = 200;
/// About a thousand features and tails are tried, and this leaves a chance under 1% for them all.
constexpr float kClearErrors = 4.6F;
constexpr double kTail = 0.01;

/// By how many standard errors the means differ, for the column where that is most.
float greatest_z(const Matrix& labelled, const Vector& weights, const Matrix& field) {
  const RowVector mean = weights.transpose() * labelled;
  const RowVector other = field.colwise().mean();
  const float own_share = 1 / (1 + weights.squaredNorm() * static_cast<float>(field.rows()));
  const RowVector variance =
      own_share * (weights.transpose() * (labelled.rowwise() - mean).cwiseAbs2()) +
      (1 - own_share) * (field.rowwise() - other).cwiseAbs2().colwise().mean();
  const float chance = weights.squaredNorm() + 1 / static_cast<float>(field.rows());
  return ((mean - other).array().abs() / (chance * variance.array() + 1e-8F).sqrt()).maxCoeff();
}

}  // namespace

Vector class_mix(const Matrix& labelled, std::span<const int> labels, const Matrix& field) {
  const Index classes = std::ranges::max(labels) + 1;
  Vector sizes = Vector::Zero(classes);
  Matrix means = Matrix::Zero(classes, labelled.cols());
  for (Index row = 0; const int label : labels) {
    ++sizes[label];
    means.row(label) += labelled.row(row++);
  }
  means.array().colwise() /= sizes.array().max(1);
  means.rowwise() -= RowVector(field.colwise().mean());
  // Frank and Wolfe's method, for the mix of the means that is nearest to zero.
  Vector mix = sizes / sizes.sum();
  for (int step = 0; step < kMixSteps; ++step) {
    const RowVector gap = mix.transpose() * means;
    Index best = 0;
    (sizes.array() > 0).select(means * gap.transpose(), INFINITY).minCoeff(&best);
    const RowVector way = gap - means.row(best);
    const float share = std::clamp(gap.dot(way) / (way.squaredNorm() + 1e-12F), 0.0F, 1.0F);
    mix = (1 - share) * mix + share * Vector::Unit(classes, best);
  }
  return mix;
}

Vector weights_of(const Vector& mix, std::span<const int> labels) {
  std::map<int, float> sizes;
  for (const int label : labels) ++sizes[label];
  const Vector weights = Vector::NullaryExpr(std::ssize(labels), [&](Index row) {
    return labels[row] < mix.size() ? mix[labels[row]] / sizes[labels[row]] : 0;
  });
  return weights / weights.sum();
}

double field_distance(const Matrix& labelled, const Vector& weights, const Matrix& field) {
  const RowVector mean = weights.transpose() * labelled;
  const RowVector other = field.colwise().mean();
  const auto count = static_cast<double>(field.rows());
  const double variance = weights.dot((labelled.rowwise() - mean).rowwise().squaredNorm()) /
                          std::max(0.1F, 1 - weights.squaredNorm());
  const double other_variance = (field.rowwise() - other).squaredNorm() / std::max(1.0, count - 1);
  return ((mean - other).squaredNorm() - variance * weights.squaredNorm() -
          other_variance / count) /
         (variance + 1e-12);
}

bool differs_clearly(const Matrix& labelled, const Vector& weights, const Matrix& field) {
  float most = greatest_z(labelled, weights, field);
  for (const float side : {-1.0F, 1.0F}) {
    const RowVector edges = RowVector::NullaryExpr(labelled.cols(), [&](Index column) {
      return oracle::quantile(side * labelled.col(column), kTail);
    });
    const auto beyond = [&](const Matrix& rows) -> Matrix {
      return (((side * rows).rowwise() - edges).array() < 0).cast<float>();
    };
    most = std::max(most, greatest_z(beyond(labelled), weights, beyond(field)));
  }
  return most > kClearErrors;
}

}  // namespace faultline::gan
