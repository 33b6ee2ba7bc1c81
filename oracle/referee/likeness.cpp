#include "oracle/referee/likeness.hpp"

#include <Eigen/QR>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "data/error.hpp"
#include "data/parallel.hpp"
#include "data/transforms.hpp"
#include "oracle/scores/neighbours.hpp"

namespace faultline::oracle {
namespace {

constexpr Index kSketchSize = 48;
constexpr std::size_t kRadiusSample = 10'000;

/// Moves a line of `size` samples back by `offset`, without the blur of interpolation: the matrix
/// of a phase shift in the Fourier domain.
Matrix shift_matrix(int size, float offset) {
  constexpr float kPi = std::numbers::pi_v<float>;
  const auto length = static_cast<float>(size);
  const float whole = std::round(offset);
  const float fraction = offset - whole;
  const float wave = std::sin(kPi * fraction);
  // Two periods of the kernel, backwards, so that each row is one run of it.
  RowVector kernel(2 * size);
  const int least = -size / 2;
  const Eigen::ArrayXf angles =
      (Eigen::ArrayXf::LinSpaced(size, 0, length - 1) + static_cast<float>(least) + fraction) *
      (kPi / length);
  Eigen::ArrayXf tapers = length * angles.sin();
  if (size % 2 == 0) tapers /= angles.cos();
  for (int lag = least; lag < size + least; ++lag) {
    const float angle = angles[lag - least];
    const float taper = tapers[lag - least];
    const int at = ((static_cast<int>(whole) - lag) % size + size) % size;
    kernel[at] = kernel[at + size] =
        std::abs(angle) < 1e-6F ? 1 : (lag % 2 == 0 ? wave : -wave) / taper;
  }
  Matrix matrix(size, size);
  for (int row = 0; row < size; ++row) matrix.row(row) = kernel.segment(size - row, size);
  return matrix;
}

float offset_of_mass(const Vector& mass) {
  const float half = static_cast<float>(mass.size() - 1) / 2;
  return mass.dot(Vector::LinSpaced(mass.size(), -half, half)) / std::max(mass.sum(), 1e-6F);
}

/// The shade of the corners, when nearly all images share it.
std::optional<float> plain_background(data::ImageView images) {
  const auto [height, width, channels] = images.shape;
  std::vector<float> corners;
  for (std::size_t i = 0; i < images.count(); ++i) {
    for (const int pixel : {0, width - 1, (height - 1) * width, height * width - 1}) {
      for (int c = 0; c < channels; ++c) corners.push_back(images[i].pixels[pixel * channels + c]);
    }
  }
  const Vector shades = Eigen::Map<Vector>(corners.data(), std::ssize(corners)) / 255;
  const float median = quantile(shades, 0.5);
  if (quantile((shades.array() - median).abs(), 0.9) > 0.1F) return {};
  return median;
}

/// Orthonormal rows that span about the leading principal components, by subspace iteration.
Matrix leading_components(const Matrix& centred, data::Random& random) {
  const Index size = std::min(kSketchSize, centred.cols());
  Eigen::MatrixXf basis =
      Eigen::MatrixXf::NullaryExpr(centred.cols(), size, [&] { return random.normal(); });
  for (int pass = 0; pass < 4; ++pass) {
    const Eigen::HouseholderQR<Eigen::MatrixXf> factors(centred.transpose() * (centred * basis));
    basis = factors.householderQ() * Eigen::MatrixXf::Identity(centred.cols(), size);
  }
  return basis.transpose();
}

/// The nearest of `views` to a print, other than `skipped`, and its distance.
std::pair<Index, float> find_nearest(const Print& print, const Matrix& views,
                                     const Matrix& sketches, Index skipped) {
  const Matrix bounds = squared_distances(print.sketches, sketches);
  std::vector<std::pair<float, Index>> order;
  for (Index row = 0; row < views.rows(); ++row) {
    if (row != skipped) order.emplace_back(bounds.col(row).minCoeff(), row);
  }
  // Past the few dozen nearest sketches, the nearest view is all but never found.
  const auto last = order.begin() + std::min<Index>(64, std::ssize(order));
  std::partial_sort(order.begin(), last, order.end());
  std::pair<Index, float> best{0, INFINITY};
  for (auto at = order.begin(); at != last && at->first < best.second; ++at) {
    const float distance =
        (print.views.rowwise() - views.row(at->second)).rowwise().squaredNorm().minCoeff();
    if (distance < best.second) best = {at->second, distance};
  }
  return {best.first, std::sqrt(best.second)};
}

}  // namespace

Likeness Likeness::learn(data::ImageView real, data::Random random) {
  const data::Images sample = data::select(real, random.choose(kRadiusSample, real.count()));
  Likeness likeness;
  likeness.shape_ = real.shape;
  const auto background = plain_background(sample);
  likeness.background_ = background.value_or(0);
  const int side = std::min(real.shape.height, real.shape.width);
  likeness.margin_ = background || side < 3 ? 0 : std::clamp(side / 8, 1, 4);
  const Matrix views = likeness.views(sample);
  likeness.mean_ = views.colwise().mean();
  likeness.basis_ = leading_components(
      views.topRows(std::min<Index>(views.rows(), 2000)).rowwise() - likeness.mean_.row(0), random);
  const Matrix sketches = likeness.sketches(views);
  Vector gaps(std::min<Index>(views.rows(), background ? 4000 : 1000));
  data::parallel_for(gaps.size(), [&](std::size_t i) {
    const auto row = static_cast<Index>(i);
    gaps[row] = find_nearest(likeness.print(sample[i]), views, sketches, row).second;
  });
  // Repeats in the data say nothing about how far apart different images lie.
  std::vector<float> different;
  std::ranges::copy_if(gaps, std::back_inserter(different),
                       [](float gap) { return gap > 1e-2F && std::isfinite(gap); });
  likeness.radius_ =
      std::max(1e-2F, quantile(Eigen::Map<Vector>(different.data(), std::ssize(different)), 0.25));
  return likeness;
}

Likeness Likeness::load(const data::Hdf5Reader& file, data::ImageShape shape) {
  Likeness likeness;
  likeness.shape_ = shape;
  const double margin = file.number("likeness", "margin");
  likeness.margin_ = margin >= 0 && margin <= 4 ? static_cast<int>(margin) : 0;
  likeness.background_ = static_cast<float>(file.number("likeness", "background"));
  likeness.radius_ = static_cast<float>(file.number("likeness", "radius"));
  likeness.mean_ = file.read_matrix("likeness/mean");
  likeness.basis_ = file.read_matrix("likeness/basis");
  if (2 * likeness.margin_ >= std::min(shape.height, shape.width) || likeness.mean_.rows() != 1 ||
      likeness.mean_.cols() != likeness.view_size() ||
      likeness.basis_.cols() != likeness.view_size()) {
    throw InputError(file.name(), "its likeness does not fit its images", kCopyAgain);
  }
  return likeness;
}

void Likeness::save(data::Hdf5Writer& file) const {
  file.set_attribute("likeness", "margin", margin_);
  file.set_attribute("likeness", "background", background_);
  file.set_attribute("likeness", "radius", radius_);
  file.write("likeness/mean", mean_);
  file.write("likeness/basis", basis_);
}

Index Likeness::view_size() const {
  return static_cast<Index>(shape_.height - 2 * margin_) * (shape_.width - 2 * margin_) *
         shape_.channels;
}

std::pair<Matrix, Matrix> Likeness::centring(const float* planes) const {
  const auto [height, width, channels] = shape_;
  Matrix mass = Matrix::Zero(height, width);
  for (int c = 0; c < channels; ++c)
    mass.array() +=
        (Eigen::Map<const Matrix>(planes + c * mass.size(), height, width).array() - background_)
            .abs();
  return {shift_matrix(height, offset_of_mass(mass.rowwise().sum())),
          shift_matrix(width, offset_of_mass(mass.colwise().sum().transpose()))};
}

void Likeness::centre(const float* planes, float* view) const {
  const auto [height, width, channels] = shape_;
  const auto [down, across] = centring(planes);
  for (std::size_t at = 0; at < shape_.size(); at += shape_.area()) {
    Eigen::Map<Matrix>(view + at, height, width).noalias() =
        down * Eigen::Map<const Matrix>(planes + at, height, width) * across.transpose();
  }
}

void Likeness::crop(const float* planes, int down, int right, float* view) const {
  const Index line = shape_.width - 2 * margin_;
  for (Index c = 0; c < shape_.channels; ++c) {
    for (Index y = margin_; y < shape_.height - margin_; ++y) {
      view = std::copy_n(planes + (c * shape_.height + y + down) * shape_.width + margin_ + right,
                         line, view);
    }
  }
}

Matrix Likeness::views(data::ImageView images) const {
  Matrix result(images.count(), view_size());
  data::parallel_chunks(images.count(), 64, [&](std::size_t first, std::size_t size) {
    const Matrix planes = data::to_planar(images.slice(first, size));
    for (Index i = 0; i < planes.rows(); ++i) {
      float* view = &result(static_cast<Index>(first) + i, 0);
      margin_ == 0 ? centre(&planes(i, 0), view) : crop(&planes(i, 0), 0, 0, view);
    }
  });
  return result;
}

Matrix Likeness::sketches(const Matrix& views) const {
  return (views.rowwise() - mean_.row(0)) * basis_.transpose();
}

Vector Likeness::residuals(const Matrix& views, const Matrix& sketches) const {
  return ((views.rowwise() - mean_.row(0)).rowwise().squaredNorm() -
          sketches.rowwise().squaredNorm())
      .cwiseMax(0);
}

Matrix Likeness::leftovers(const Matrix& views, const Matrix& sketches) const {
  return (views.rowwise() - mean_.row(0)) - sketches * basis_;
}

Matrix Likeness::pixel_slopes(data::ImageView images, const Matrix& view_slopes,
                              const Matrix& sketch_slopes) const {
  const Matrix slopes = view_slopes + sketch_slopes * basis_;
  const Matrix planes = data::to_planar(images);
  const Index height = shape_.height - 2 * margin_;
  const Index width = shape_.width - 2 * margin_;
  Matrix result = Matrix::Zero(planes.rows(), planes.cols());
  for (Index row = 0; row < planes.rows(); ++row) {
    const auto [down, across] =
        margin_ == 0 ? centring(&planes(row, 0)) : std::pair<Matrix, Matrix>();
    for (Index c = 0; c < shape_.channels; ++c) {
      const Eigen::Map<const Matrix> slope(&slopes(row, c * height * width), height, width);
      Eigen::Map<Matrix> plane(&result(row, c * shape_.height * shape_.width), shape_.height,
                               shape_.width);
      if (margin_ == 0) {
        plane.noalias() = down.transpose() * slope * across;
      } else {
        plane.block(margin_, margin_, height, width) = slope;
      }
    }
  }
  return result;
}

Print Likeness::print(data::ImageView image) const {
  Print print{.views = views(image)};
  if (margin_ > 0) {
    const Matrix planes = data::to_planar(image);
    const Index side = 2 * margin_ + 1;
    print.views.conservativeResize(side * side, Eigen::NoChange);
    Index row = 1;
    for (int down = -margin_; down <= margin_; ++down) {
      for (int right = -margin_; right <= margin_; ++right) {
        if (down != 0 || right != 0) crop(planes.data(), down, right, &print.views(row++, 0));
      }
    }
  }
  print.sketches = sketches(print.views);
  return print;
}

std::vector<std::size_t> Likeness::nearest(data::ImageView images, data::ImageView among) const {
  // Views take four times the pixels' memory, so only their sketches are kept.
  Matrix pool(among.count(), sketch_size());
  data::parallel_chunks(among.count(), 256, [&](std::size_t first, std::size_t size) {
    pool.middleRows(static_cast<Index>(first), static_cast<Index>(size)) =
        sketches(views(among.slice(first, size)));
  });
  std::vector<std::size_t> rows(images.count());
  data::parallel_chunks(rows.size(), 32, [&](std::size_t first, std::size_t size) {
    const Matrix bounds = squared_distances(sketches(views(images.slice(first, size))), pool);
    std::vector<std::size_t> order(among.count());
    for (Index i = 0; i < bounds.rows(); ++i) {
      std::iota(order.begin(), order.end(), 0);
      const std::span shortlist(order.data(), std::min<std::size_t>(16, order.size()));
      std::ranges::partial_sort(
          order, order.begin() + std::ssize(shortlist), {},
          [&](std::size_t row) { return bounds(i, static_cast<Index>(row)); });
      const Matrix near = views(data::select(among, shortlist));
      rows[first + i] =
          shortlist[find_nearest(print(images[first + i]), near, sketches(near), -1).first];
    }
  });
  return rows;
}

}  // namespace faultline::oracle
