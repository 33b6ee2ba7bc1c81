#include "oracle/scores/distribution.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>
#include <numeric>
#include <vector>

#include "core/parallel.hpp"
#include "oracle/scores/spectrum.hpp"

namespace faultline::oracle {
namespace {

constexpr Index kTile = 512;
constexpr Index kDensityNeighbours = 5;
/// Rounding must not put a point that lies on a ball's surface inside it.
constexpr double kRounding = 1e-13;

/// Some points of one cloud against some of another.
struct Tile {
  Index first_row = 0;
  Index first_column = 0;
  Eigen::ArrayXXd distances;  ///< Squared.
  Eigen::ArrayXXd kernels;
  double slack = 0;  ///< A bound on the distances' rounding.
};

/// Visits all pairs on all cores, a tile at a time. One thread has all the tiles of a run of rows.
template <class Visit>
void for_each_tile(const Matrix& a, const Matrix& b, Visit visit) {
  parallel_chunks(a.rows(), kTile, [&](std::size_t first, std::size_t size) {
    const Eigen::MatrixXd rows =
        a.middleRows(static_cast<Index>(first), static_cast<Index>(size)).cast<double>();
    const Eigen::ArrayXd row_norms = rows.rowwise().squaredNorm();
    for (Index start = 0; start < b.rows(); start += kTile) {
      const Eigen::MatrixXd columns =
          b.middleRows(start, std::min(kTile, b.rows() - start)).cast<double>();
      const Eigen::ArrayXd column_norms = columns.rowwise().squaredNorm();
      const Eigen::ArrayXXd dots = (rows * columns.transpose()).array();
      visit(Tile{static_cast<Index>(first), start,
                 ((-2 * dots).colwise() + row_norms).rowwise() + column_norms.transpose(),
                 (dots / static_cast<double>(a.cols()) + 1).cube(),
                 kRounding * (row_norms.maxCoeff() + column_norms.maxCoeff())});
    }
  });
}

Eigen::RowVectorXd mean_of(const Matrix& points) { return points.cast<double>().colwise().mean(); }

/// The sum of the outer products of the rows, after `prepare` has changed each run of them.
template <class Prepare>
Eigen::MatrixXd scatter_of(const Matrix& points, Prepare prepare) {
  Eigen::MatrixXd scatter = Eigen::MatrixXd::Zero(points.cols(), points.cols());
  for (Index first = 0; first < points.rows(); first += kTile) {
    const Eigen::MatrixXd rows =
        prepare(points.middleRows(first, std::min(kTile, points.rows() - first)).cast<double>());
    scatter.selfadjointView<Eigen::Lower>().rankUpdate(rows.transpose());
  }
  return scatter;
}

Eigen::MatrixXd root_of(const Matrix& points, const Eigen::RowVectorXd& mean) {
  const auto centred = [&](const Eigen::MatrixXd& rows) -> Eigen::MatrixXd {
    return (rows.rowwise() - mean) / std::sqrt(points.rows() - 1);
  };
  return points.rows() <= points.cols() ? centred(points.cast<double>())
                                        : square_root(scatter_of(points, centred));
}

/// The trace of the root of the covariances' product is the sum of these singular values, which
/// stay exact where a covariance is singular.
double frechet_of(const Eigen::RowVectorXd& gap, const Eigen::MatrixXd& a,
                  const Eigen::MatrixXd& b) {
  return std::max(0.0, gap.squaredNorm() + a.squaredNorm() + b.squaredNorm() -
                           2 * sum_of_singular_values(a * b.transpose()));
}

}  // namespace

Cloud::Cloud(Matrix features)
    : points(std::move(features)),
      mean(mean_of(points)),
      root(root_of(points, mean)),
      third_radii(points.rows()),
      fifth_radii(points.rows()) {
  const Index count = points.rows();
  std::array<double, kDensityNeighbours> none{};
  none.fill(INFINITY);
  std::vector nearest(count, none);
  Eigen::ArrayXd kernels = Eigen::ArrayXd::Zero(count);
  for_each_tile(points, points, [&](const Tile& tile) {
    for (Index j = 0; j < tile.distances.cols(); ++j) {
      for (Index i = 0; i < tile.distances.rows(); ++i) {
        const Index row = tile.first_row + i;
        if (row == tile.first_column + j) continue;
        kernels[row] += tile.kernels(i, j);
        if (tile.distances(i, j) >= nearest[row].back()) continue;
        nearest[row].back() = tile.distances(i, j);
        std::ranges::sort(nearest[row]);
      }
    }
  });
  for (Index row = 0; row < count; ++row) {
    third_radii[row] = nearest[row][std::min<Index>(3, count - 1) - 1];
    fifth_radii[row] = nearest[row][std::min(kDensityNeighbours, count - 1) - 1];
  }
  mean_kernel = kernels.mean() / static_cast<double>(count - 1);
}

Closeness closeness(const Cloud& set, const Cloud& real) {
  using Counts = Eigen::Array<Index, Eigen::Dynamic, 1>;
  Eigen::ArrayXd kernels = Eigen::ArrayXd::Zero(set.points.rows());
  Counts in_third = Counts::Zero(set.points.rows());
  Counts in_fifth = in_third;
  Counts recalled = Counts::Zero(real.points.rows());
  Counts covered = recalled;
  std::mutex columns;
  for_each_tile(set.points, real.points, [&](const Tile& tile) {
    const Eigen::ArrayXXd distances = tile.distances + tile.slack;
    const auto rows = Eigen::seqN(tile.first_row, distances.rows());
    kernels(rows) += tile.kernels.rowwise().sum();
    const std::scoped_lock lock(columns);
    for (Index j = 0; j < distances.cols(); ++j) {
      const Index column = tile.first_column + j;
      const Counts within = (distances.col(j) < real.fifth_radii[column]).cast<Index>();
      in_third(rows) += (distances.col(j) < real.third_radii[column]).cast<Index>();
      in_fifth(rows) += within;
      covered[column] += within.sum();
      recalled[column] += (distances.col(j) < set.third_radii(rows)).count();
    }
  });
  const auto share = [](const Counts& counts) { return (counts > 0).cast<double>().mean(); };
  const Index reals = real.points.rows();
  return {
      .frechet = frechet_of(set.mean - real.mean, set.root, real.root),
      .kid = set.mean_kernel + real.mean_kernel - 2 * kernels.mean() / static_cast<double>(reals),
      .precision = share(in_third),
      .recall = share(recalled),
      .density = in_fifth.cast<double>().mean() /
                 static_cast<double>(std::min(kDensityNeighbours, reals - 1)),
      .coverage = share(covered)};
}

double frechet_distance(const Matrix& a, const Matrix& b) {
  return frechet_of(mean_of(a) - mean_of(b), root_of(a, mean_of(a)), root_of(b, mean_of(b)));
}

Diversity diversity(const Matrix& features) {
  const auto unit = [](Eigen::MatrixXd rows) {
    for (auto row : rows.rowwise()) row.normalize();
    return rows;
  };
  Eigen::MatrixXd gram;
  if (features.rows() > features.cols()) {
    gram = scatter_of(features, unit);
  } else {
    const Eigen::MatrixXd rows = unit(features.cast<double>());
    gram = rows * rows.transpose();
  }
  const Eigen::ArrayXd values = eigenvalues(gram).cwiseMax(0);
  const Eigen::ArrayXd shares = values / static_cast<double>(features.rows());
  return {std::exp(-(shares > 0).select(shares * shares.log(), 0).sum()),
          (values + 1e-6).log().sum()};
}

double shannon(std::span<const std::size_t> counts) {
  const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
  double entropy = 0;
  for (const std::size_t count : counts) {
    const double share = static_cast<double>(count) / total;
    if (count > 0) entropy -= share * std::log(share);
  }
  return entropy;
}

}  // namespace faultline::oracle
