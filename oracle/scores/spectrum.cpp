#include "oracle/scores/spectrum.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/SVD>

namespace faultline::oracle {

using Solver = Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>;

Eigen::VectorXd eigenvalues(const Eigen::MatrixXd& symmetric) {
  return Solver(symmetric, Eigen::EigenvaluesOnly).eigenvalues();
}

Eigen::MatrixXd square_root(const Eigen::MatrixXd& symmetric) {
  const Solver solver(symmetric);
  const Eigen::VectorXd& values = solver.eigenvalues();
  const Eigen::Index rank = (values.array() > 1e-14 * values.cwiseAbs().maxCoeff()).count();
  return values.tail(rank).cwiseSqrt().asDiagonal() *
         solver.eigenvectors().rightCols(rank).transpose();
}

double sum_of_singular_values(const Eigen::MatrixXd& matrix) {
  return matrix.size() == 0 ? 0 : Eigen::BDCSVD<Eigen::MatrixXd>(matrix).singularValues().sum();
}

}  // namespace faultline::oracle
