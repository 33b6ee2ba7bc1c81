#pragma once

#include <Eigen/Core>

#include <cstddef>
#include <span>

namespace faultline {

/// One row per image.
using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Vector = Eigen::VectorXf;
using RowVector = Eigen::RowVectorXf;
using Index = Eigen::Index;

inline std::span<const float> values_of(const Matrix& matrix) {
  return {matrix.data(), static_cast<std::size_t>(matrix.size())};
}

inline void append_rows(Matrix& matrix, const Eigen::Ref<const Matrix>& more) {
  if (more.rows() == 0) return;
  matrix.conservativeResize(matrix.rows() + more.rows(), more.cols());
  matrix.bottomRows(more.rows()) = more;
}

/// In place of a class, for a model that answers NaN, or an output that is no class of the data.
inline constexpr int kNoAnswer = -1;

/// Of equal scores, the first wins, as in NumPy and PyTorch.
inline int top_class(const Matrix& scores, Index row) {
  int column = 0;
  scores.row(row).maxCoeff(&column);
  return column;
}

}  // namespace faultline
