#pragma once

#include "core/random.hpp"
#include "data/images.hpp"

namespace faultline::search {

/// DRFuzz's fifteen mutation rules, with its ranges. The first seven change the whole image.
enum class Mutation : std::uint8_t {
  shift,
  scale,
  shear,
  rotate,
  contrast,
  brightness,
  blur,
  erode,
  dilate,
  inverted_patch,
  white_patch,
  black_patch,
  additive_noise,
  multiplicative_noise,
  salt_and_pepper
};
inline constexpr std::size_t kWholeImageRules = 7;
inline constexpr std::size_t kRuleCount = 15;

/// One image, changed by a random amount.
data::Images mutated(data::ImageView image, Mutation rule, Random& random);

/// Box 3, 4 and 5, Gaussian 3, 5 and 7, median 3 and 5, bilateral, and box 6.
inline constexpr std::size_t kBlurCount = 10;
data::Images blurred(data::ImageView image, std::size_t blur);

/// Each pixel times `gain`, plus `offset`.
data::Images toned(data::ImageView image, float gain, float offset);

/// With Gaussian noise, whose deviation is on the scale 0..255.
data::Images noisy(data::ImageView image, float deviation, Random& random);

/// How a mutant differs from its source.
struct Change {
  Change(data::ImageView mutant, data::ImageView source);

  std::size_t values = 0;  ///< L0.
  float largest = 0;       ///< L-infinity, with pixels in [0, 1].
  float relative = 0;      ///< L2, over the source's own.
};

}  // namespace faultline::search
