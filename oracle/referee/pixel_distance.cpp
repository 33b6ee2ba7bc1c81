#include "oracle/referee/pixel_distance.hpp"

#include <Eigen/QR>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "data/transforms.hpp"
#include "oracle/scores/neighbours.hpp"

namespace faultline::oracle {
namespace {

constexpr Index kEmbeddingSize = 48;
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
Matrix leading_components(const Matrix& centred, Random& random) {
  const Index size = std::min(kEmbeddingSize, centred.cols());
  Eigen::MatrixXf basis =
      Eigen::MatrixXf::NullaryExpr(centred.cols(), size, [&] { return random.normal(); });
  for (int pass = 0; pass < 4; ++pass) {
    const Eigen::HouseholderQR<Eigen::MatrixXf> factors(centred.transpose() * (centred * basis));
    basis = factors.householderQ() * Eigen::MatrixXf::Identity(centred.cols(), size);
  }
  return basis.transpose();
}

/// The nearest of `crops` to a print, other than `skipped`, and its distance.
std::pair<Index, float> find_nearest(const Fingerprints& shifted, const Matrix& crops,
                                     const Matrix& embeddings, Index skipped) {
  const Matrix bounds = squared_distances(shifted.embeddings, embeddings);
  std::vector<std::pair<float, Index>> order;
  for (Index row = 0; row < crops.rows(); ++row) {
    if (row != skipped) order.emplace_back(bounds.col(row).minCoeff(), row);
  }
  // Past the few dozen nearest embeddings, the nearest crop is all but never found.
  const auto last = order.begin() + std::min<Index>(64, std::ssize(order));
  std::partial_sort(order.begin(), last, order.end());
  std::pair<Index, float> best{0, INFINITY};
  for (auto at = order.begin(); at != last && at->first < best.second; ++at) {
    const float distance =
        (shifted.crops.rowwise() - crops.row(at->second)).rowwise().squaredNorm().minCoeff();
    if (distance < best.second) best = {at->second, distance};
  }
  return {best.first, std::sqrt(best.second)};
}

}  // namespace

PixelDistance PixelDistance::learn(data::ImageView real, Random random) {
  const data::Images sample = data::select(real, random.choose(kRadiusSample, real.count()));
  PixelDistance pixel_distance;
  pixel_distance.shape_ = real.shape;
  const auto background = plain_background(sample);
  pixel_distance.background_ = background.value_or(0);
  const int side = std::min(real.shape.height, real.shape.width);
  pixel_distance.margin_ = background || side < 3 ? 0 : std::clamp(side / 8, 1, 4);
  const Matrix crops = pixel_distance.crops(sample);
  pixel_distance.mean_ = crops.colwise().mean();
  pixel_distance.basis_ = leading_components(
      crops.topRows(std::min<Index>(crops.rows(), 2000)).rowwise() - pixel_distance.mean_.row(0),
      random);
  const Matrix embeddings = pixel_distance.embeddings(crops);
  Vector gaps(std::min<Index>(crops.rows(), background ? 4000 : 1000));
  parallel_for(gaps.size(), [&](std::size_t i) {
    const auto row = static_cast<Index>(i);
    gaps[row] =
        find_nearest(pixel_distance.shifted_crops(sample[i]), crops, embeddings, row).second;
  });
  // Repeats in the data say nothing about how far apart different images lie.
  std::vector<float> different;
  std::ranges::copy_if(gaps, std::back_inserter(different),
                       [](float gap) { return gap > 1e-2F && std::isfinite(gap); });
  pixel_distance.radius_ =
      std::max(1e-2F, quantile(Eigen::Map<Vector>(different.data(), std::ssize(different)), 0.25));
  return pixel_distance;
}

PixelDistance PixelDistance::load(const data::Hdf5Reader& file, data::ImageShape shape) {
  PixelDistance pixel_distance;
  pixel_distance.shape_ = shape;
  const double margin = file.number("likeness", "margin");
  pixel_distance.margin_ = margin >= 0 && margin <= 4 ? static_cast<int>(margin) : 0;
  pixel_distance.background_ = static_cast<float>(file.number("likeness", "background"));
  pixel_distance.radius_ = static_cast<float>(file.number("likeness", "radius"));
  pixel_distance.mean_ = file.read_matrix("likeness/mean");
  pixel_distance.basis_ = file.read_matrix("likeness/basis");
  if (2 * pixel_distance.margin_ >= std::min(shape.height, shape.width) ||
      pixel_distance.mean_.rows() != 1 ||
      pixel_distance.mean_.cols() != pixel_distance.crop_size() ||
      pixel_distance.basis_.cols() != pixel_distance.crop_size()) {
    throw InputError(file.name(), "its pixel distance does not fit its images", kCopyAgain);
  }
  return pixel_distance;
}

void PixelDistance::save(data::Hdf5Writer& file) const {
  file.set_attribute("likeness", "margin", margin_);
  file.set_attribute("likeness", "background", background_);
  file.set_attribute("likeness", "radius", radius_);
  file.write("likeness/mean", mean_);
  file.write("likeness/basis", basis_);
}

Index PixelDistance::crop_size() const {
  return static_cast<Index>(shape_.height - 2 * margin_) * (shape_.width - 2 * margin_) *
         shape_.channels;
}

std::pair<Matrix, Matrix> PixelDistance::centring(const float* planes) const {
  const auto [height, width, channels] = shape_;
  Matrix mass = Matrix::Zero(height, width);
  for (int c = 0; c < channels; ++c)
    mass.array() +=
        (Eigen::Map<const Matrix>(planes + c * mass.size(), height, width).array() - background_)
            .abs();
  return {shift_matrix(height, offset_of_mass(mass.rowwise().sum())),
          shift_matrix(width, offset_of_mass(mass.colwise().sum().transpose()))};
}

void PixelDistance::centre(const float* planes, float* crop) const {
  const auto [height, width, channels] = shape_;
  const auto [down, across] = centring(planes);
  for (std::size_t at = 0; at < shape_.size(); at += shape_.area()) {
    Eigen::Map<Matrix>(crop + at, height, width).noalias() =
        down * Eigen::Map<const Matrix>(planes + at, height, width) * across.transpose();
  }
}

void PixelDistance::cut_out(const float* planes, int down, int right, float* crop) const {
  const Index line = shape_.width - 2 * margin_;
  for (Index c = 0; c < shape_.channels; ++c) {
    for (Index y = margin_; y < shape_.height - margin_; ++y) {
      crop = std::copy_n(planes + (c * shape_.height + y + down) * shape_.width + margin_ + right,
                         line, crop);
    }
  }
}

Matrix PixelDistance::crops(data::ImageView images) const {
  Matrix result(images.count(), crop_size());
  parallel_chunks(images.count(), 64, [&](std::size_t first, std::size_t size) {
    const Matrix planes = data::to_planar(images.slice(first, size));
    for (Index i = 0; i < planes.rows(); ++i) {
      float* crop = &result(static_cast<Index>(first) + i, 0);
      margin_ == 0 ? centre(&planes(i, 0), crop) : cut_out(&planes(i, 0), 0, 0, crop);
    }
  });
  return result;
}

Matrix PixelDistance::embeddings(const Matrix& crops) const {
  return (crops.rowwise() - mean_.row(0)) * basis_.transpose();
}

Vector PixelDistance::residuals(const Matrix& crops, const Matrix& embeddings) const {
  // Eigen vectorises this only row by row.
  return Vector::NullaryExpr(crops.rows(), [&](Index row) {
    return std::max(
        0.0F, (crops.row(row) - mean_.row(0)).squaredNorm() - embeddings.row(row).squaredNorm());
  });
}

Matrix PixelDistance::leftovers(const Matrix& crops, const Matrix& embeddings) const {
  return (crops.rowwise() - mean_.row(0)) - embeddings * basis_;
}

Matrix PixelDistance::pixel_slopes(data::ImageView images, const Matrix& crop_slopes,
                                   const Matrix& embedding_slopes) const {
  const Matrix slopes = crop_slopes + embedding_slopes * basis_;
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

Fingerprints PixelDistance::shifted_crops(data::ImageView image) const {
  Fingerprints shifted{.crops = crops(image)};
  if (margin_ > 0) {
    const Matrix planes = data::to_planar(image);
    const Index side = 2 * margin_ + 1;
    shifted.crops.conservativeResize(side * side, Eigen::NoChange);
    Index row = 1;
    for (int down = -margin_; down <= margin_; ++down) {
      for (int right = -margin_; right <= margin_; ++right) {
        if (down != 0 || right != 0) cut_out(planes.data(), down, right, &shifted.crops(row++, 0));
      }
    }
  }
  shifted.embeddings = embeddings(shifted.crops);
  return shifted;
}

float PixelDistance::between(data::ImageView image, data::ImageView other) const {
  const Matrix shifted = shifted_crops(image).crops;
  const Matrix crop = crops(other);
  return (shifted.rowwise() - crop.row(0)).rowwise().norm().minCoeff();
}

std::vector<std::size_t> PixelDistance::nearest(data::ImageView images,
                                                data::ImageView among) const {
  // Views take four times the pixels' memory, so only their embeddings are kept.
  Matrix pool(among.count(), embedding_size());
  parallel_chunks(among.count(), 256, [&](std::size_t first, std::size_t size) {
    pool.middleRows(static_cast<Index>(first), static_cast<Index>(size)) =
        embeddings(crops(among.slice(first, size)));
  });
  std::vector<std::size_t> rows(images.count());
  parallel_chunks(rows.size(), 32, [&](std::size_t first, std::size_t size) {
    const Matrix bounds = squared_distances(embeddings(crops(images.slice(first, size))), pool);
    std::vector<std::size_t> order(among.count());
    for (Index i = 0; i < bounds.rows(); ++i) {
      std::iota(order.begin(), order.end(), 0);
      const std::span shortlist(order.data(), std::min<std::size_t>(16, order.size()));
      std::ranges::partial_sort(
          order, order.begin() + std::ssize(shortlist), {},
          [&](std::size_t row) { return bounds(i, static_cast<Index>(row)); });
      const Matrix near = crops(data::select(among, shortlist));
      rows[first + i] =
          shortlist[find_nearest(shifted_crops(images[first + i]), near, embeddings(near), -1)
                        .first];
    }
  });
  return rows;
}

}  // namespace faultline::oracle
