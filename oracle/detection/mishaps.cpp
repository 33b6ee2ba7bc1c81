#include "oracle/detection/mishaps.hpp"

#include <algorithm>
#include <array>

namespace faultline::oracle {
namespace {

data::Images inverted(data::Images images) {
  for (std::uint8_t& pixel : images.pixels) pixel = 255 - pixel;
  return images;
}

data::Images with_axes_exchanged(data::Images images) {
  const auto [height, width, channels] = images.shape;
  const std::vector<std::uint8_t> stored = images.pixels;
  for (std::size_t at = 0; at < stored.size(); ++at) {
    const std::size_t pixel = at / channels % images.shape.area();
    const std::size_t exchanged = pixel % width * height + pixel / width;
    images.pixels[at - pixel * channels + exchanged * channels] = stored[at];
  }
  images.shape = {width, height, channels};
  return images;
}

}  // namespace

std::span<const Mishap> usual_mishaps() {
  static constexpr std::array kMishaps{
      Mishap{"are inverted, as dark on light is to a model that learnt light on dark",
             "Invert them, as 255 - x.", inverted},
      Mishap{"are transposed, as EMNIST's are",
             "Exchange their rows and columns, as x.swapaxes(1, 2).", with_axes_exchanged}};
  return kMishaps;
}

}  // namespace faultline::oracle
