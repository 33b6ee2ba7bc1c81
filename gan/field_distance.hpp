#pragma once

#include <span>

#include "core/matrix.hpp"

/// How the field's pictures compare with labelled ones, in any features. Each has a row for each
/// picture, and `weights` has one for each labelled picture.
namespace faultline::gan {

/// The share of each class that best explains the field.
Vector class_mix(const Matrix& labelled, std::span<const int> labels, const Matrix& field);

/// Weights that sum to 1, and give pictures with these labels that mix.
Vector weights_of(const Vector& mix, std::span<const int> labels);

/// The squared distance between the two means, less what chance adds to it, over the variance among
/// the labelled pictures. It is near 0 where both are drawn alike.
double field_distance(const Matrix& labelled, const Vector& weights, const Matrix& field);

/// Whether some feature's mean, or the share in one of its tails, differs by more than chance.
bool differs_clearly(const Matrix& labelled, const Vector& weights, const Matrix& field);

}  // namespace faultline::gan
