#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <string_view>

#include "data/images.hpp"

namespace faultline::data {

/// Whether EXIF's orientation is followed, and how many pictures had one that matters.
struct Turning {
  bool ignores_exif = false;
  std::atomic<std::size_t> tagged = 0;
};

/// Decodes a picture, of whichever format the bytes are, into one upright image. It is grey when no
/// pixel has colour. Alpha is dropped, as Keras and torchvision drop it, unless it alone holds the
/// picture. `name` is for messages. For 16 bits, `white_for` gives white from the brightest value.
/// With `least_side`, a JPEG is halved up to three times while both its sides stay that long.
Images decode_picture(
    std::string_view bytes, const std::string& name,
    const std::function<int(int)>& white_for = [](int) { return 65535; }, int least_side = 0,
    Turning* turning = nullptr);

std::string encode_png(ImageView image);
/// `quality` is from 1 to 100.
std::string encode_jpeg(ImageView image, int quality);

}  // namespace faultline::data
