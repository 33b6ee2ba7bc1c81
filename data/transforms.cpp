#include "data/transforms.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/parallel.hpp"

namespace faultline::data {
namespace {

using Bytes = Eigen::Matrix<std::uint8_t, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// Each step is a plain loop over a block of one row, so that the compiler can vectorise it.
void warp(ImageView image, const Pose& pose, const Warp& warp, std::span<std::uint8_t> out) {
  const bool is_warped = warp != Warp{};
  if (pose == Pose{} && !is_warped) {
    std::ranges::copy(image.pixels, out.begin());
    return;
  }
  constexpr int kBlock = 32;
  const auto [height, width, channels] = image.shape;
  const float angle = pose.rotation * std::numbers::pi_v<float> / 180;
  const float cos = std::cos(angle) / (1 + pose.zoom);
  const float sin = std::sin(angle) / (1 + pose.zoom);
  const auto last_x = static_cast<float>(width - 1);
  const auto last_y = static_cast<float>(height - 1);
  using Floats = Eigen::Array<float, kBlock, 1>;
  using Integers = Eigen::Array<int, kBlock, 1>;
  const Floats steps = Floats::LinSpaced(0, kBlock - 1);
  const int right = width > 1 ? channels : 0;
  const int below = height > 1 ? width * channels : 0;
  for (int y = 0; y < height; ++y) {
    const float dy = static_cast<float>(y) - last_y / 2 - pose.shift_y * (last_y + 1);
    for (int first = 0; first < width; first += kBlock) {
      const Floats dx =
          steps + (static_cast<float>(first) - last_x / 2 - pose.shift_x * (last_x + 1));
      Floats u = cos * dx + ((sin - pose.shear_x) * dy + last_x / 2);
      Floats v = (cos * dy + last_y / 2) - (sin + pose.shear_y) * dx;
      if (is_warped) {
        const Floats across = dx * (2 / (last_x + 1));
        const float down = dy * 2 / (last_y + 1);
        u += (last_x + 1) *
             (across * (warp[0] + warp[1] * across + warp[2] * down) + warp[3] * down * down);
        v += (last_y + 1) *
             (across * (warp[5] * across + warp[6] * down) + down * (warp[4] + warp[7] * down));
      }
      u = u.max(0).min(last_x);
      v = v.max(0).min(last_y);
      const Floats left = u.floor().min(std::max(0.0F, last_x - 1));
      const Floats top = v.floor().min(std::max(0.0F, last_y - 1));
      const Integers corners = (top.cast<int>() * width + left.cast<int>()) * channels;
      const int count = std::min(kBlock, width - first);
      for (int c = 0; c < channels; ++c) {
        // The four pixels around each point, a byte each.
        std::array<std::uint32_t, kBlock> around{};
        for (int x = 0; x < count; ++x) {
          const std::uint8_t* corner = &image.pixels[corners[x] + c];
          around[x] = corner[0] | corner[right] << 8U | corner[below] << 16U |
                      static_cast<std::uint32_t>(corner[below + right]) << 24U;
        }
        Integers blended;
        for (int x = 0; x < kBlock; ++x) {
          const auto pixel = [&](unsigned shift) {
            return static_cast<float>(static_cast<int>(around[x] >> shift & 255U));
          };
          const float upper = pixel(0) + (u[x] - left[x]) * (pixel(8) - pixel(0));
          const float lower = pixel(16) + (u[x] - left[x]) * (pixel(24) - pixel(16));
          blended[x] = static_cast<int>(2 * (upper + (v[x] - top[x]) * (lower - upper)) + 1) / 2;
        }
        std::uint8_t* target = &out[(y * width + first) * channels + c];
        for (Index x = 0; x < count; ++x) target[x * channels] = blended[x];
      }
    }
  }
}

}  // namespace

Pose PoseRange::draw(Random& random) const {
  const float turn = random.uniform(-1, 1);
  const float size = random.uniform(-1, 1);
  const float right = random.uniform(-1, 1);
  return at(turn, size, right, random.uniform(-1, 1));
}

Images posed(ImageView images, std::span<const Pose> poses, std::span<const Warp> warps) {
  Images result = Images::blank(images.shape, images.count());
  parallel_chunks(images.count(), 32, [&](std::size_t first, std::size_t size) {
    for (std::size_t i = first; i < first + size; ++i)
      warp(images[i], poses[i], warps.empty() ? Warp{} : warps[i], result.writable(i));
  });
  return result;
}

Images augmented_as_diffgan(ImageView images, Random& random) {
  const float pixel_x = 1 / static_cast<float>(images.shape.width);
  const float pixel_y = 1 / static_cast<float>(images.shape.height);
  std::vector<Pose> poses(images.count());
  std::vector<std::size_t> brightened;
  for (std::size_t i = 0; i < poses.size(); ++i) {
    switch (random.below(6)) {
      // A bilinear shift by half a pixel is the 2x2 box blur.
      case 0: poses[i] = {.shift_x = pixel_x / 2, .shift_y = pixel_y / 2}; break;
      case 1: poses[i] = {.rotation = 5}; break;
      case 2: poses[i] = {.shift_x = 0.2F * pixel_x, .shift_y = 0.2F * pixel_y}; break;
      case 3: poses[i] = {.shear_x = 0.2F, .shear_y = 0.1F}; break;
      case 4: brightened.push_back(i); break;
      default: break;
    }
  }
  Images result = posed(images, poses);
  for (const std::size_t row : brightened) {
    for (std::uint8_t& pixel : result.writable(row)) {
      pixel = to_pixel(static_cast<float>(pixel) + 25.5F);
    }
  }
  return result;
}

ImageShape fitted(ImageShape shape, int longest_side) {
  const double scale = std::min(1.0, 1.0 * longest_side / std::max(shape.height, shape.width));
  const auto scaled = [&](int side) {
    return std::max(1, static_cast<int>(std::lround(side * scale)));
  };
  return {scaled(shape.height), scaled(shape.width), shape.channels};
}

Images grid_of(ImageView images, int columns) {
  const auto [height, width, channels] = images.shape;
  const int count = static_cast<int>(images.count());
  const int rows = (count + columns - 1) / columns;
  const ImageShape shape{rows * (height + 1) + 1, columns * (width + 1) + 1, channels};
  Images grid{shape, std::vector<std::uint8_t>(shape.size(), 96)};
  const Index line = static_cast<Index>(width) * channels;
  for (int i = 0; i < count; ++i) {
    const Index top = i / columns * (height + 1) + 1;
    const Index left = i % columns * (width + 1) + 1;
    for (int y = 0; y < height; ++y) {
      std::copy_n(&images[i].pixels[y * line], line,
                  &grid.pixels[((top + y) * shape.width + left) * channels]);
    }
  }
  return grid;
}

Matrix to_planar(ImageView images) {
  const auto area = static_cast<Index>(images.shape.area());
  const int channels = images.shape.channels;
  Matrix rows(images.count(), images.shape.size());
  if (channels == 1) {
    rows = Eigen::Map<const Bytes>(images.pixels.data(), rows.rows(), area).cast<float>() / 255;
    return rows;
  }
  for (Index i = 0; i < rows.rows(); ++i) {
    const Eigen::Map<const Bytes> image(images[i].pixels.data(), area, channels);
    Eigen::Map<Matrix>(&rows(i, 0), channels, area) = image.transpose().cast<float>() / 255;
  }
  return rows;
}

Images from_planar(const Matrix& rows, ImageShape shape) {
  Images images = Images::blank(shape, rows.rows());
  const std::size_t area = shape.area();
  if (shape.channels == 1) {
    Eigen::Map<Bytes>(images.pixels.data(), rows.rows(), rows.cols()) =
        (rows.array() * 255 + 0.5F).max(0).min(255).cast<int>().cast<std::uint8_t>();
    return images;
  }
  for (Index i = 0; i < rows.rows(); ++i) {
    const float* source = &rows(i, 0);
    for (int c = 0; c < shape.channels; ++c) {
      std::uint8_t* target = &images.writable(i)[c];
      for (std::size_t p = 0; p < area; ++p) target[p * shape.channels] = to_pixel(*source++ * 255);
    }
  }
  return images;
}

}  // namespace faultline::data
