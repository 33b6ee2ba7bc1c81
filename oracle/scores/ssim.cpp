#include "oracle/scores/ssim.hpp"

#include <Eigen/Core>

#include <algorithm>

namespace faultline::oracle {
namespace {

constexpr double kMeanFloor = 0.01 * 255 * 0.01 * 255;
constexpr double kVarianceFloor = 0.03 * 255 * 0.03 * 255;

Eigen::ArrayXXd plane_of(data::ImageView image, int channel) {
  return Eigen::ArrayXXd::NullaryExpr(
      image.shape.height, image.shape.width, [&](Eigen::Index y, Eigen::Index x) -> double {
        return image.pixels[(y * image.shape.width + x) * image.shape.channels + channel];
      });
}

Eigen::ArrayXXd window_means(const Eigen::ArrayXXd& plane, int side) {
  Eigen::ArrayXXd down = Eigen::ArrayXXd::Zero(plane.rows() - side + 1, plane.cols());
  for (int i = 0; i < side; ++i) down += plane.middleRows(i, down.rows());
  Eigen::ArrayXXd sums = Eigen::ArrayXXd::Zero(down.rows(), plane.cols() - side + 1);
  for (int i = 0; i < side; ++i) sums += down.middleCols(i, sums.cols());
  return sums / (side * side);
}

}  // namespace

double ssim(data::ImageView a, data::ImageView b) {
  const int side = std::min({7, a.shape.height, a.shape.width});
  const double unbiased = side * side / std::max(1.0, side * side - 1.0);
  double total = 0;
  for (int channel = 0; channel < a.shape.channels; ++channel) {
    const Eigen::ArrayXXd x = plane_of(a, channel);
    const Eigen::ArrayXXd y = plane_of(b, channel);
    const Eigen::ArrayXXd mean_x = window_means(x, side);
    const Eigen::ArrayXXd mean_y = window_means(y, side);
    const Eigen::ArrayXXd squares = mean_x.square() + mean_y.square();
    const Eigen::ArrayXXd variances =
        unbiased * (window_means(x.square() + y.square(), side) - squares);
    const Eigen::ArrayXXd covariance = unbiased * (window_means(x * y, side) - mean_x * mean_y);
    total += ((2 * mean_x * mean_y + kMeanFloor) * (2 * covariance + kVarianceFloor) /
              ((squares + kMeanFloor) * (variances + kVarianceFloor)))
                 .mean();
  }
  return total / a.shape.channels;
}

}  // namespace faultline::oracle
