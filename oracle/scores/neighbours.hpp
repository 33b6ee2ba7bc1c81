#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/matrix.hpp"

namespace faultline::oracle {

/// Squared Euclidean distances, [rows of a, rows of b].
Matrix squared_distances(const Eigen::Ref<const Matrix>& a, const Eigen::Ref<const Matrix>& b);

/// Each point's distance to its k-th nearest row of `cloud` (k from 1), or to the farthest when
/// there are fewer.
Vector kth_distances(const Matrix& points, const Eigen::Ref<const Matrix>& cloud, int k);

/// The share of `points` that lie in the ball of some row of `cloud`; a ball reaches that row's
/// third neighbour. This is precision when the cloud is real, and recall when it is generated
/// (Kynkäänniemi et al., "Improved Precision and Recall Metric", 2019).
double share_inside(const Matrix& points, const Matrix& cloud);

/// The rows of up to `count` least values, the least first. Of equal ones, the earlier comes first.
std::vector<std::size_t> least_rows(const Vector& values, std::size_t count);
/// The same after a costly surcharge, never negative, which is asked for only where it can matter.
/// It is for the first of the `waiting` rows; the others are those that may be asked for next.
std::vector<std::size_t> least_rows(
    const Vector& values, std::size_t count,
    const std::function<float(std::span<const std::size_t> waiting)>& surcharge);

/// The value below which `share` of the values lie, without interpolation.
float quantile(const Vector& values, double share);

}  // namespace faultline::oracle
