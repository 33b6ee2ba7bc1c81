#pragma once

#include <ATen/core/Tensor.h>

#include "data/camera.hpp"

namespace faultline::data {

/// Where a batch's pixels lie in their pictures, since training looks at small windows.
struct CameraView {
  static CameraView whole(ImageShape shape);

  at::Tensor down;    ///< [N or 1, 1, H, 1], from -1 at the top of the picture to 1 at the bottom.
  at::Tensor across;  ///< [N or 1, 1, 1, W].
  int side = 0;       ///< The shorter side of the whole picture, in these pixels.
  int sensor_side = 0;  ///< 0 leaves noise and compression out.
};

/// `pixels` are [N, C, H, W] in [0, 1], and `settings` [N, kSettingCount]. The result is rounded to
/// 8 bits. Gradients reach the settings.
at::Tensor photographed(const at::Tensor& pixels, const at::Tensor& settings,
                        const CameraView& view, std::uint64_t seed);

/// Those for which a value below zero means nothing more than zero, or than its size, does.
bool has_one_side(Setting setting);

}  // namespace faultline::data
