#include "oracle/coverage/surprise.hpp"

#include <Eigen/Cholesky>

#include <cmath>
#include <numbers>

#include "core/parallel.hpp"
#include "oracle/scores/neighbours.hpp"

namespace faultline::oracle {
namespace {

constexpr float kLeastVariance = 1e-5F;

template <class Keep>
std::vector<Index> rows_where(std::span<const int> predictions, Keep keep) {
  std::vector<Index> rows;
  for (Index row = 0; row < std::ssize(predictions); ++row) {
    if (keep(predictions[row])) rows.push_back(row);
  }
  return rows;
}

/// `measure(label, traces)` for the traces of each predicted class, a few at a time, on all cores.
template <class Measure>
Vector by_class(const Matrix& traces, std::span<const int> predictions, int class_count,
                Measure measure) {
  Vector result(traces.rows());
  for (int label = 0; label < class_count; ++label) {
    const std::vector<Index> rows = rows_where(predictions, [&](int k) { return k == label; });
    parallel_chunks(rows.size(), 128, [&](std::size_t first, std::size_t size) {
      const std::vector<Index> some(&rows[first], &rows[first] + size);
      result(some) = measure(label, traces(some, Eigen::all).eval());
    });
  }
  return result;
}

}  // namespace

Surprise::Surprise(const Matrix& traces, std::span<const int> predictions, int class_count)
    : classes_(class_count) {
  RowVector least_variance = RowVector::Constant(traces.cols(), INFINITY);
  for (int label = 0; label < class_count; ++label) {
    Class& own = classes_[label];
    own.traces = traces(rows_where(predictions, [&](int k) { return k == label; }), Eigen::all);
    const Matrix others =
        traces(rows_where(predictions, [&](int k) { return k != label; }), Eigen::all);
    own.gaps = kth_distances(own.traces, others, 1);
    if (own.traces.rows() < 2) continue;
    least_variance = least_variance.cwiseMin(
        (own.traces.rowwise() - own.traces.colwise().mean()).cwiseAbs2().colwise().mean());
  }
  for (Index neuron = 0; neuron < traces.cols(); ++neuron) {
    if (least_variance[neuron] >= kLeastVariance) varying_.push_back(neuron);
  }
  const auto size = static_cast<double>(varying_.size());
  for (Class& own : classes_) {
    const auto count = static_cast<double>(own.traces.rows());
    if (count < 2 || varying_.empty()) continue;
    Eigen::MatrixXd points = own.traces(Eigen::all, varying_).cast<double>();
    own.centre = points.colwise().mean();
    points.rowwise() -= own.centre;
    Eigen::MatrixXd kernel =
        points.transpose() * points / (count - 1) * std::pow(count, -2 / (size + 4));
    // So few images leave most directions without spread, where any new one would be infinitely
    // surprising.
    if (count <= size) kernel = Eigen::MatrixXd(kernel.diagonal().asDiagonal());
    // Neurons may repeat one another.
    kernel.diagonal() *= 1 + 1e-7;
    const Eigen::LLT<Eigen::MatrixXd> factor(kernel);
    own.whitening = factor.matrixU().solve(Eigen::MatrixXd::Identity(kernel.rows(), kernel.cols()));
    own.whitened = points * own.whitening;
    own.log_scale = std::log(count) + size / 2 * std::log(2 * std::numbers::pi) +
                    factor.matrixLLT().diagonal().array().log().sum();
  }
}

Vector Surprise::likelihood(const Matrix& traces, std::span<const int> predictions) const {
  return by_class(traces, predictions, std::ssize(classes_), [&](int label, const Matrix& some) {
    const Class& own = classes_[label];
    Vector surprise = Vector::Constant(some.rows(), INFINITY);
    if (own.whitening.size() == 0) return surprise;
    const Eigen::MatrixXd points =
        (some(Eigen::all, varying_).cast<double>().rowwise() - own.centre) * own.whitening;
    const Eigen::MatrixXd exponents =
        (own.whitened * points.transpose()).colwise() - own.whitened.rowwise().squaredNorm() / 2;
    for (Index i = 0; i < some.rows(); ++i) {
      const double top = exponents.col(i).maxCoeff();
      surprise[i] = static_cast<float>(own.log_scale + points.row(i).squaredNorm() / 2 - top -
                                       std::log((exponents.col(i).array() - top).exp().sum()));
    }
    return surprise;
  });
}

Vector Surprise::distance(const Matrix& traces, std::span<const int> predictions) const {
  return by_class(traces, predictions, std::ssize(classes_), [&](int label, const Matrix& some) {
    const Class& own = classes_[label];
    Vector surprise = Vector::Constant(some.rows(), INFINITY);
    if (own.traces.rows() == 0) return surprise;
    const Matrix distances = squared_distances(some, own.traces);
    for (Index i = 0; i < some.rows(); ++i) {
      Index nearest = 0;
      distances.row(i).minCoeff(&nearest);
      if (own.gaps[nearest] > 0 && std::isfinite(own.gaps[nearest]))
        surprise[i] = (some.row(i) - own.traces.row(nearest)).norm() / own.gaps[nearest];
    }
    return surprise;
  });
}

}  // namespace faultline::oracle
