#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/matrix.hpp"

namespace faultline::oracle {

/// For each of the data's classes, the column of `logits` that stands for it. That is the plain
/// order, unless the labelled rows clearly show another. With one column too many, the first or the
/// last is left out. With too few, only the `present` classes get one.
std::vector<int> find_label_map(const Matrix& logits, std::span<const int> labels,
                                const std::vector<std::string>& class_names,
                                const std::vector<int>& present);

/// The accuracy under the best one-to-one map, less what the map itself has memorised. It tells
/// whether a model separates the classes, whatever it calls them.
double unordered_accuracy(const Matrix& logits, std::span<const int> labels);

/// The mean of the classes' accuracies.
double balanced_accuracy(const Matrix& scores, std::span<const int> labels);

}  // namespace faultline::oracle
