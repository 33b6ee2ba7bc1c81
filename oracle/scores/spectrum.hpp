#pragma once

#include <Eigen/Core>

/// Eigen's decompositions, kept in one file because they are slow to compile. Of a symmetric
/// matrix, only the lower triangle is read.
namespace faultline::oracle {

Eigen::VectorXd eigenvalues(const Eigen::MatrixXd& symmetric);

/// A matrix whose transpose times itself is the given one. Directions that hold only rounding are
/// left out.
Eigen::MatrixXd square_root(const Eigen::MatrixXd& symmetric);

double sum_of_singular_values(const Eigen::MatrixXd& matrix);

}  // namespace faultline::oracle
