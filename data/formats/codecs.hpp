#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "data/images.hpp"

/// What the decoders behind `decode_picture` share.
namespace faultline::data::codecs {

/// libexif takes a block that begins as a JPEG's does.
inline constexpr std::string_view kExifStart{"Exif\0\0", 6};

using WhiteFor = std::function<int(int brightest)>;

/// A picture as stored: RGB or RGBA, not yet upright.
struct Decoded {
  Images image;
  std::string exif;
  int orientation = 1;  ///< As EXIF numbers it, for a format that states it outside `exif`.
};

/// Thrown from the codecs' error handlers, which must not return.
struct CodecError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// These two throw when it would be past the limit.
void check_pixel_count(std::uint64_t height, std::uint64_t width);
Images allocate(std::uint64_t height, std::uint64_t width, int channels);
/// Fills an RGB or RGBA `image` from samples that are grey or RGB, with or without alpha.
Images from_16_bits(std::span<const std::uint16_t> samples, Images image,
                    const WhiteFor& white_for);

/// Its first page.
Decoded decode_tiff(std::string_view bytes, const WhiteFor& white_for);
Decoded decode_webp(std::string_view bytes);
/// PGM or PPM, in bytes or in text.
Decoded decode_netpbm(std::string_view bytes, const WhiteFor& white_for);
/// A GIF's first frame.
Decoded decode_bmp_or_gif(std::string_view bytes);

}  // namespace faultline::data::codecs
