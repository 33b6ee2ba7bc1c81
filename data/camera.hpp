#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "data/images.hpp"

/// How another camera would have taken a picture. docs/field.md lists what it can change.
namespace faultline::data {

/// Each is from -1 to 1, and 0 changes nothing. They are stored in this order, and applied in it.
enum class Setting : std::uint8_t {
  blur,
  motion_across,
  motion_down,
  motion_falling,
  motion_rising,
  low_resolution,
  sharpness,
  clarity,
  exposure,
  light_across,
  light_down,
  light_sides,
  light_ends,
  light_diagonal,
  uneven_light,
  saturation,
  hue,
  warmth,
  tint,
  gamma,
  contrast,
  white,
  black,
  black_warmth,
  black_tint,
  uneven_haze,
  coarse_noise,
  coarse_colour_noise,
  coarse_shot_noise,
  coarse_jpeg,
  coarse_subsampling,
  noise,
  colour_noise,
  shot_noise,
  jpeg,
  subsampling,  ///< Of colour, to half the resolution, as JPEG has it.
  count
};
inline constexpr int kSettingCount = static_cast<int>(Setting::count);
/// A stored edit is the sensor's side, and then the settings.
inline constexpr int kCameraValues = 1 + kSettingCount;
inline constexpr int kLargestSensorSide = 224;

/// Enough for `describe`.
inline constexpr std::size_t kDescribedPictures = 24;

/// The name of a weakness's condition.
inline constexpr const char* kFieldEdit = "field";

struct CameraEdit {
  /// From `kCameraValues` values, which are brought within their bounds. Zeros give an empty one.
  static CameraEdit stored(std::span<const double> values);
  void append_values(std::vector<float>& all) const;
  [[nodiscard]] bool is_empty() const { return settings.empty(); }
  bool operator==(const CameraEdit&) const = default;

  /// Noise and compression have the grain that they would have with this shorter side.
  int sensor_side = 0;
  std::vector<float> settings;
};

/// Changes one image in place. `seed` draws the noise.
void apply(const CameraEdit& edit, std::uint32_t seed, ImageShape shape,
           std::span<std::uint8_t> pixels);

inline constexpr const char* kLikeTheData = "much like the labelled pictures";

/// What these edits, one for each source, do on average: "darker by 1.5 stops, noisier, bluer".
/// It is measured on the pixels, since settings can cancel each other.
std::string describe(std::span<const CameraEdit> edits, ImageView sources);

}  // namespace faultline::data
