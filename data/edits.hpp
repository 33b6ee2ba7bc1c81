#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "data/images.hpp"
#include "data/learned_edit.hpp"
#include "data/own_edits.hpp"

/// The named edits: changes of an image that a person can describe. docs/weaknesses.md defines
/// them.
namespace faultline::data {

enum class Edit : std::uint8_t {
  rotate,
  zoom,
  shift_x,
  shift_y,
  shear,
  exposure,
  contrast,
  saturation,
  warmth,
  haze,
  blur,
  noise,
  cover,
  jpeg,
  low_resolution
};
inline constexpr std::size_t kEditCount = 15;

struct EditNames {
  std::string_view name;
  std::string_view unit;
  std::string_view more;  ///< An image with a positive strength is said to be this.
  std::string_view less;  ///< Empty for an edit with one side.
};
const EditNames& names_of(Edit edit);

/// All that is done to one image.
struct Edits {
  float& operator[](Edit edit) { return strengths.at(static_cast<std::size_t>(edit)); }
  float operator[](Edit edit) const { return strengths.at(static_cast<std::size_t>(edit)); }
  [[nodiscard]] bool is_empty() const { return !has_named() && learned.is_empty() && own.empty(); }
  /// True when it rotates, zooms, shifts or shears.
  [[nodiscard]] bool has_moves() const;
  [[nodiscard]] bool has_named() const { return strengths != decltype(strengths){}; }
  bool operator==(const Edits&) const = default;

  std::array<float, kEditCount> strengths{};  ///< Each in its own unit. Zero changes nothing.
  std::uint32_t seed = 0;                     ///< Of the noise, and of the hidden patch's place.
  LearnedEdit learned;                        ///< It is applied first.
  OwnStrengths own;                           ///< And these next.
};

/// The grey towards which haze fades, from 0 to 1.
inline constexpr double kHazeGrey = 0.8;

/// The affine map, row by row, from a pixel's column and row to where the moves take it from.
std::array<double, 6> source_map(const Edits& edits, ImageShape shape);
/// The first and the end row of what `cover` hides, and then its columns.
std::array<int, 4> hidden_patch(const Edits& edits, ImageShape shape);
/// What `low_resolution` leaves of a side of so many pixels.
int kept_pixels(const Edits& edits, int side);

/// Each image with its own edits.
Images edited(ImageView images, std::span<const Edits> edits);

}  // namespace faultline::data
