#pragma once

#include <array>

#include "core/matrix.hpp"
#include "core/random.hpp"
#include "data/images.hpp"
#include "data/resize.hpp"

namespace faultline::data {

/// An affine change about the image's centre. All zeros leave the image alone.
struct Pose {
  float rotation = 0;  ///< Degrees, clockwise.
  float zoom = 0;      ///< 0.1 draws the content 10% larger.
  float shift_x = 0;   ///< Share of the width, to the right.
  float shift_y = 0;   ///< Share of the height, downwards.
  float shear_x = 0;
  float shear_y = 0;
  bool operator==(const Pose&) const = default;
};

/// Bounds on a pose, either way.
struct PoseRange {
  float rotation = 0;
  float zoom = 0;
  float shift = 0;

  /// The pose at four coordinates, each from -1 to 1.
  [[nodiscard]] Pose at(float turn, float size, float right, float down) const {
    return {turn * rotation, size * zoom, right * shift, down * shift};
  }
  [[nodiscard]] Pose draw(Random& random) const;
};

inline constexpr PoseRange kMildPose{10, 0.1F, 0.05F};
inline constexpr PoseRange kWidePose{30, 0.2F, 3.0F / 28};

/// A smooth warp, by the displacement at the frame's edge as a share of its size. The first four
/// are across, in proportion to x, xx, xy and yy; the others are down, by y, xx, xy and yy.
using Warp = std::array<float, 8>;

/// Each image in its pose, and its warp, if any, sampled bilinearly. Edge pixels fill what comes
/// into the frame.
Images posed(ImageView images, std::span<const Pose> poses, std::span<const Warp> warps = {});

/// DiffGAN's augmentation: each image is kept, blurred, brightened, rotated, shifted or sheared.
Images augmented_as_diffgan(ImageView images, Random& random);

/// `shape`, scaled down in proportion until no side is longer than `longest_side`.
ImageShape fitted(ImageShape shape, int longest_side);

/// One picture of all the images, row by row, with a thin line between them.
Images grid_of(ImageView images, int columns);

/// Rows of floats in [0, 1], laid out [C, H, W], as our own networks take them.
Matrix to_planar(ImageView images);
Images from_planar(const Matrix& rows, ImageShape shape);

}  // namespace faultline::data
