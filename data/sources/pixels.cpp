#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "data/sources/arrays.hpp"

// How an array's numbers and axes become pixels.
namespace faultline::data {
namespace {

template <class Visit>
void for_each_value(const Array& array, Visit visit) {
  std::vector<double> block;
  for (std::size_t first = 0; first < array.size(); first += block.size()) {
    block.resize(std::min<std::size_t>(4096, array.size() - first));
    array.copy_to(block, first);
    for (const double value : block) visit(value);
  }
}

/// The values that stand for black and for white.
std::pair<double, double> value_range(const Array& array, const std::string& subject,
                                      const LoadOptions& options, Source& source) {
  double low = 0;
  double high = 0;
  bool whole = true;
  for_each_value(array, [&](double value) {
    if (!std::isfinite(value)) {
      throw InputError(subject, "some pixels are NaN or infinite", "Take those images out.");
    }
    low = std::min(low, value);
    high = std::max(high, value);
    whole = whole && value == std::floor(value);
  });
  const bool is_16_bit = array.element.size == 2 && whole && low >= 0 && high > 1;
  if (is_16_bit || (options.white && array.element.size > 1 && high > 1))
    return {0, white_level(is_16_bit ? static_cast<int>(high) : 0, options, source)};
  constexpr double kSlack = 0.002;
  if (high <= 1 + kSlack && low >= -kSlack) return {0, 1};
  // Pixels less a mean also lie within -1..1, but come nowhere near -1.
  if (high <= 1 + kSlack && std::abs(low + 1) < 0.1 && low >= -1 - kSlack) return {-1, 1};
  if (low >= -0.5 && high < 255.5 && (whole || high > 16)) return {0, 255};
  if (array.element == Element::of<std::int8_t>()) return {-128, 127};

  throw InputError(subject,
                   fmt::format("its values run from {:.4g} to {:.4g}, which is none of 0..1, -1..1 "
                               "and 0..255, so black and white are unknown",
                               low, high),
                   "If 0 is black, state --white. Otherwise save the images as they were before "
                   "standardising; each model's own mean and deviation are found later.");
}

std::vector<std::uint8_t> to_bytes(Array& array, const std::string& subject,
                                   const LoadOptions& options, Source& source) {
  if (array.element == Element{} &&
      std::ranges::any_of(array.bytes, [](auto v) { return v > 1; })) {
    return std::move(array.bytes);
  }
  const auto [black, white] = value_range(array, subject, options, source);
  const double scale = 255 / (white - black);
  std::vector<std::uint8_t> pixels;
  pixels.reserve(array.size());
  for_each_value(array, [&, black = black](double value) {
    pixels.push_back(to_pixel(static_cast<float>((value - black) * scale)));
  });
  return pixels;
}

struct Layout {
  ImageShape shape;  ///< With the channels as stored, which may include alpha.
  bool planar = false;
};

/// Neighbours in a picture are alike, so the right reading of flat colour rows is the smoother one.
bool looks_planar(const std::vector<std::uint8_t>& pixels, ImageShape shape) {
  const auto roughness = [&](std::size_t step) {
    double total = 0;
    const std::size_t below = step * shape.width;
    for (std::size_t at = below; at < std::min(pixels.size(), 200 * shape.size()); ++at) {
      total += std::abs(pixels[at] - pixels[at - step]) + std::abs(pixels[at] - pixels[at - below]);
    }
    return total;
  };
  return roughness(1) < roughness(3);
}

ImageShape shape_of_flat_rows(std::size_t size, const std::string& subject,
                              const LoadOptions& options) {
  if (options.flat_shape) {
    if (options.flat_shape->size() == size) return *options.flat_shape;
    throw InputError(subject,
                     fmt::format("its rows of {} values are not {} images", size,
                                 options.flat_shape->describe()),
                     "Correct --shape.");
  }
  for (const int channels : {1, 3}) {
    const int side = static_cast<int>(std::lround(std::sqrt(static_cast<double>(size) / channels)));
    if (const ImageShape shape{side, side, channels}; shape.size() == size) return shape;
  }
  throw InputError(
      subject,
      fmt::format("rows of {} values are no square image, so their width is unknown", size),
      "Say how they are laid out, such as --shape 20x30 or --shape 20x30x3.");
}

Layout layout_of(const Extents& extents, const std::string& subject, const LoadOptions& options) {
  const auto is_channels = [](std::size_t size) { return size == 1 || size == 3 || size == 4; };
  const auto side = [&](int axis) {
    return static_cast<int>(std::min<std::size_t>(extents[axis], limits::kImageSide + 1));
  };
  Layout layout;
  if (extents.size() == 2) {
    layout.shape = shape_of_flat_rows(extents[1], subject, options);
  } else if (extents.size() == 3) {
    layout.shape = {side(1), side(2), 1};
  } else if (extents.size() == 4 && is_channels(extents[3]) &&
             (!is_channels(extents[1]) || extents[3] <= extents[1])) {
    layout.shape = {side(1), side(2), side(3)};
  } else if (extents.size() == 4 && is_channels(extents[1])) {
    layout = {{side(2), side(3), side(1)}, true};
  }
  if (std::min(layout.shape.height, layout.shape.width) < 2 ||
      std::max(layout.shape.height, layout.shape.width) > limits::kImageSide) {
    throw InputError(
        subject,
        fmt::format("an array of shape [{}] is not images of 2 to {} pixels a side",
                    fmt::join(extents, ", "), limits::kImageSide),
        "Save them as [N, H, W], [N, H, W, C] or [N, C, H, W], with 1, 3 or 4 channels.");
  }
  return layout;
}

/// Interleaves the channels and drops alpha, in place.
void interleave(std::vector<std::uint8_t>& pixels, const Layout& layout) {
  const std::size_t area = layout.shape.area();
  const std::size_t pixel_step = layout.planar ? 1 : layout.shape.channels;
  const std::size_t channel_step = layout.planar ? area : 1;
  std::vector<std::uint8_t> image(layout.shape.size());
  std::size_t target = 0;
  for (std::size_t first = 0; first < pixels.size(); first += image.size()) {
    std::copy_n(&pixels[first], image.size(), image.begin());
    for (std::size_t p = 0; p < area; ++p) {
      for (std::size_t c = 0; c < 3; ++c)
        pixels[target++] = image[p * pixel_step + c * channel_step];
    }
  }
  pixels.resize(target);
}

}  // namespace

Images to_images(Array array, const std::string& subject, const LoadOptions& options,
                 Source& source) {
  if (array.is_text()) throw InputError(subject, "it holds text, not pixels", "Check the file.");
  Layout layout = layout_of(array.shape, subject, options);
  Images images{layout.shape, to_bytes(array, subject, options, source)};
  if (array.shape.size() == 2 && layout.shape.channels == 3) {
    layout.planar = looks_planar(images.pixels, layout.shape);
    source.notes.push_back(fmt::format("Flat rows were read as {} images with the channels {}.",
                                       layout.shape.describe(), layout.planar ? "first" : "last"));
  }
  if (layout.shape.channels == 4 || (layout.planar && layout.shape.channels == 3)) {
    interleave(images.pixels, layout);
    images.shape.channels = 3;
  }
  return images;
}

}  // namespace faultline::data
