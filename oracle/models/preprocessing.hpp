#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "core/matrix.hpp"
#include "data/images.hpp"
#include "data/resize.hpp"
#include "oracle/graph/graph.hpp"

/// What stands between images and a network.
namespace faultline::oracle {

enum class Layout : std::uint8_t { nchw, nhwc, nhw, flat, flat_chw };
inline constexpr std::array<std::string_view, 5> kLayoutNames{"nchw", "nhwc", "nhw", "flat",
                                                              "flat-chw"};

/// The size, channels and order in which a network takes pixels.
struct InputForm {
  Layout layout = Layout::nchw;
  data::ImageShape image;
  Shape tensor;  ///< One sample, as the network sees it.
  /// Without it, images are stretched with antialiasing.
  std::optional<data::Resizing> resizing;

  static InputForm of(Layout layout, data::ImageShape image);
  [[nodiscard]] bool planar() const { return layout == Layout::nchw || layout == Layout::flat_chw; }
  bool operator==(const InputForm&) const = default;
};

/// Such a model is slow, so it is tried on fewer images, and its outputs are kept.
inline bool is_large(const InputForm& form) { return form.image.area() > 160UL * 160; }

/// x = (pixel / 255 * range - pixel_mean - mean) / deviation, in the network's channel order.
struct Scaling {
  float range = 1;
  std::vector<float> mean{0};       ///< One value, or one per channel.
  std::vector<float> deviation{1};  ///< Likewise.
  std::vector<float> pixel_mean;    ///< Empty, or [H, W, C] at the network's size.
  bool bgr = false;

  [[nodiscard]] std::string describe() const;
  /// As the lines of a card, with semicolons between.
  [[nodiscard]] std::string card_lines() const;
  bool operator==(const Scaling&) const = default;
};

/// A row per image, of any size and channels.
Matrix preprocess(data::ImageView images, const InputForm& form, const Scaling& scaling);
/// The same as nodes, from pixels in [0, 1] laid out [C, H, W].
Value add_preprocessing(Graph& graph, const InputForm& form, const Scaling& scaling);

}  // namespace faultline::oracle
