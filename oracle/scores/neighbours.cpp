#include "oracle/scores/neighbours.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>
#include <queue>

#include "core/parallel.hpp"

namespace faultline::oracle {
namespace {

/// Calls `visit(row, squared distances to the cloud)` for each point, on all cores.
template <class Visit>
void for_each_point(const Matrix& points, const Eigen::Ref<const Matrix>& cloud, Visit visit) {
  parallel_chunks(points.rows(), 128, [&](std::size_t first, std::size_t size) {
    const auto start = static_cast<Index>(first);
    Matrix distances = squared_distances(points.middleRows(start, static_cast<Index>(size)), cloud);
    for (Index i = 0; i < distances.rows(); ++i) visit(start + i, distances.row(i));
  });
}

}  // namespace

Matrix squared_distances(const Eigen::Ref<const Matrix>& a, const Eigen::Ref<const Matrix>& b) {
  Matrix distances(a.rows(), b.rows());
  distances.noalias() = -2 * a * b.transpose();
  const RowVector norms = b.rowwise().squaredNorm().transpose();
  for (Index i = 0; i < a.rows(); ++i) {
    distances.row(i) = ((distances.row(i) + norms).array() + a.row(i).squaredNorm()).max(0);
  }
  return distances;
}

Vector kth_distances(const Matrix& points, const Eigen::Ref<const Matrix>& cloud, int k) {
  Vector result = Vector::Constant(points.rows(), INFINITY);
  const Index rank = std::min<Index>(k, cloud.rows());
  if (rank == 0) return result;
  for_each_point(points, cloud, [&](Index row, auto distances) {
    if (rank > 1) std::partial_sort(distances.begin(), distances.begin() + rank, distances.end());
    result[row] = std::sqrt(rank > 1 ? distances[rank - 1] : distances.minCoeff());
  });
  return result;
}

double share_inside(const Matrix& points, const Matrix& cloud) {
  if (points.rows() == 0) return 0;
  // The nearest of the four is the row itself.
  const RowVector radii = kth_distances(cloud, cloud, 4).array().square().transpose();
  std::atomic<int> inside = 0;
  for_each_point(points, cloud, [&](Index, auto distances) {
    inside += (distances.array() < radii.array()).any() ? 1 : 0;
  });
  return static_cast<double>(inside) / static_cast<double>(points.rows());
}

std::vector<std::size_t> least_rows(const Vector& values, std::size_t count) {
  std::vector<std::size_t> rows(values.size());
  std::iota(rows.begin(), rows.end(), 0);
  count = std::min(count, rows.size());
  std::ranges::partial_sort(
      rows, rows.begin() + static_cast<Index>(count), {},
      [&](std::size_t row) { return std::pair(values[static_cast<Index>(row)], row); });
  rows.resize(count);
  return rows;
}

std::vector<std::size_t> least_rows(
    const Vector& values, std::size_t count,
    const std::function<float(std::span<const std::size_t>)>& surcharge) {
  Vector totals = Vector::Constant(values.size(), INFINITY);
  std::priority_queue<float> least;
  const std::vector<std::size_t> order = least_rows(values, values.size());
  for (std::span waiting(order); !waiting.empty(); waiting = waiting.subspan(1)) {
    const auto row = static_cast<Index>(waiting[0]);
    if (least.size() == count && (count == 0 || values[row] > least.top())) break;
    least.push(totals[row] = values[row] + surcharge(waiting));
    if (least.size() > count) least.pop();
  }
  return least_rows(totals, count);
}

float quantile(const Vector& values, double share) {
  if (values.size() == 0) return 0;
  Vector sorted = values;
  const auto rank = std::lround(share * static_cast<double>(values.size() - 1));
  std::nth_element(sorted.begin(), sorted.begin() + rank, sorted.end());
  return sorted[rank];
}

}  // namespace faultline::oracle
