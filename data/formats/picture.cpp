#include "data/formats/picture.hpp"

// clang-format off
#include <cstdio>
#include <jpeglib.h>
#include <jerror.h>
// clang-format on
#include <fmt/format.h>
#include <libexif/exif-data.h>
#include <png.h>
#include <opencv2/core.hpp>

#include <algorithm>
#include <array>
#include <memory>

#include "core/error.hpp"
#include "data/formats/codecs.hpp"

namespace faultline::data {
namespace {

using codecs::allocate;
using codecs::CodecError;
using codecs::Decoded;
using codecs::kExifStart;

Decoded decode_png(std::string_view bytes, const codecs::WhiteFor& white_for) {
  png_structp png = png_create_read_struct(
      PNG_LIBPNG_VER_STRING, nullptr, [](png_structp, const char* why) { throw CodecError(why); },
      [](png_structp, const char*) {});
  png_infop info = png_create_info_struct(png);
  const std::shared_ptr<void> release(
      nullptr, [&](void*) { png_destroy_read_struct(&png, &info, nullptr); });
  png_set_read_fn(png, &bytes, [](png_structp reader, png_bytep target, std::size_t size) {
    auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(reader));
    if (rest.size() < size) throw CodecError("it is truncated");
    rest.remove_prefix(rest.copy(reinterpret_cast<char*>(target), size));
  });
  png_read_info(png, info);
  png_set_expand(png);
  png_set_gray_to_rgb(png);
  png_set_swap(png);  // Samples of 16 bits become little-endian.
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  Decoded decoded{.image = allocate(png_get_image_height(png, info), png_get_image_width(png, info),
                                    png_get_channels(png, info))};
  Images& image = decoded.image;
  const bool is_16_bit = png_get_bit_depth(png, info) == 16;
  std::vector<std::uint16_t> samples(is_16_bit ? image.pixels.size() : 0);
  png_bytep rows = is_16_bit ? reinterpret_cast<png_bytep>(samples.data()) : image.pixels.data();
  for (int pass = 0; pass < passes; ++pass) {
    for (int y = 0; y < image.shape.height; ++y)
      png_read_row(png, rows + y * png_get_rowbytes(png, info), nullptr);
  }
  if (is_16_bit) image = codecs::from_16_bits(samples, std::move(image), white_for);
  png_read_end(png, info);
  png_uint_32 size = 0;
  if (png_bytep exif = nullptr; png_get_eXIf_1(png, info, &size, &exif) != 0) {
    decoded.exif.append(kExifStart).append(exif, exif + size);
  }
  return decoded;
}

void cmyk_to_rgb(Images& image) {
  // JPEG stores the inks inverted, so each colour is a product with the black plane.
  for (std::size_t at = 0; at < image.pixels.size(); at += 4) {
    for (std::size_t c = at; c < at + 3; ++c) {
      image.pixels[c] = (image.pixels[c] * image.pixels[at + 3] + 127) / 255;
    }
    image.pixels[at + 3] = 255;
  }
}

[[noreturn]] void throw_jpeg_error(j_common_ptr codec) {
  std::array<char, JMSG_LENGTH_MAX> message{};
  codec->err->format_message(codec, message.data());
  throw CodecError(message.data());
}

Decoded decode_jpeg(std::string_view bytes, unsigned least_side) {
  jpeg_error_mgr errors{};
  jpeg_decompress_struct jpeg{};
  jpeg.err = jpeg_std_error(&errors);
  errors.error_exit = throw_jpeg_error;
  // libjpeg would only warn, and paint the missing part grey.
  errors.emit_message = [](j_common_ptr codec, int) {
    if (codec->err->msg_code == JWRN_JPEG_EOF) throw CodecError("it is truncated");
  };
  jpeg_create_decompress(&jpeg);
  const std::shared_ptr<void> release(nullptr, [&](void*) { jpeg_destroy_decompress(&jpeg); });
  jpeg_mem_src(&jpeg, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  jpeg_save_markers(&jpeg, JPEG_APP0 + 1, 0xFFFF);
  jpeg_read_header(&jpeg, TRUE);
  const bool is_cmyk = jpeg.num_components == 4;
  jpeg.out_color_space = is_cmyk ? JCS_CMYK : JCS_RGB;
  codecs::check_pixel_count(jpeg.image_height, jpeg.image_width);
  while (least_side > 0 && jpeg.scale_denom < 8 &&
         std::min(jpeg.image_height, jpeg.image_width) / jpeg.scale_denom >= 2 * least_side)
    jpeg.scale_denom *= 2;
  jpeg_calc_output_dimensions(&jpeg);
  Decoded decoded{.image = allocate(jpeg.output_height, jpeg.output_width, is_cmyk ? 4 : 3)};
  for (auto* marker = jpeg.marker_list; marker != nullptr; marker = marker->next) {
    const std::string block(marker->data, marker->data + marker->data_length);
    if (block.starts_with(kExifStart)) decoded.exif = block;
  }
  jpeg_start_decompress(&jpeg);
  const std::size_t line = decoded.image.shape.size() / jpeg.output_height;
  while (jpeg.output_scanline < jpeg.output_height) {
    JSAMPROW row = &decoded.image.pixels[jpeg.output_scanline * line];
    jpeg_read_scanlines(&jpeg, &row, 1);
  }
  if (is_cmyk) cmyk_to_rgb(decoded.image);
  return decoded;
}

int orientation_of(const Decoded& decoded) {
  const std::string& exif = decoded.exif;
  if (exif.empty()) return decoded.orientation;
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> tags(
      exif_data_new_from_data(reinterpret_cast<const unsigned char*>(exif.data()), exif.size()),
      exif_data_unref);
  const ExifEntry* entry =
      tags ? exif_content_get_entry(tags->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->size < 2) return 1;
  return exif_get_short(entry->data, exif_data_get_byte_order(tags.get()));
}

/// The stored channels that hold the picture: the first of them, and how many.
std::pair<int, int> meaningful_channels(const Images& stored) {
  const auto& pixels = stored.pixels;
  const int step = stored.shape.channels;
  bool grey = true;
  bool flat = true;
  bool alpha_varies = false;
  for (std::size_t at = 0; at < pixels.size() && (grey || flat); at += step) {
    grey = grey && pixels[at] == pixels[at + 1] && pixels[at] == pixels[at + 2];
    flat = flat && std::equal(&pixels[at], &pixels[at] + 3, pixels.data());
    alpha_varies = alpha_varies || (step == 4 && pixels[at + 3] != pixels[3]);
  }
  if (flat && alpha_varies) return {3, 1};
  return {0, grey ? 1 : 3};
}

Images upright(Decoded decoded, Turning* turning) {
  const auto [height, width, step] = decoded.image.shape;
  int turn = orientation_of(decoded);
  if (turning != nullptr && turn != 1) ++turning->tagged;
  if (turning != nullptr && turning->ignores_exif) turn = 1;
  const auto [first, channels] = meaningful_channels(decoded.image);
  if (turn == 1 && channels == step) return std::move(decoded.image);
  const cv::Mat stored(height, width, CV_8UC(step), decoded.image.pixels.data());
  cv::Mat image(height, width, CV_8UC(channels));
  const std::array from_to{first, 0, 1, 1, 2, 2};
  cv::mixChannels(&stored, 1, &image, 1, from_to.data(), channels);
  if (turn == 2 || turn == 3 || turn == 7 || turn == 8) cv::flip(image, image, 1);
  if (turn == 3 || turn == 4 || turn == 6 || turn == 7) cv::flip(image, image, 0);
  if (turn >= 5 && turn <= 8) cv::transpose(image, image);
  return {{image.rows, image.cols, channels}, {image.datastart, image.dataend}};
}

}  // namespace

Images decode_picture(std::string_view bytes, const std::string& name,
                      const std::function<int(int)>& white_for, int least_side, Turning* turning) {
  const auto begins = [&](std::initializer_list<std::string_view> marks) {
    return std::ranges::any_of(marks,
                               [&](std::string_view mark) { return bytes.starts_with(mark); });
  };
  try {
    if (begins({"\x89PNG"})) return upright(decode_png(bytes, white_for), turning);
    if (begins({"\xFF\xD8"})) return upright(decode_jpeg(bytes, least_side), turning);
    if (begins({"II", "MM"})) return upright(codecs::decode_tiff(bytes, white_for), turning);
    if (begins({"RIFF"})) return upright(codecs::decode_webp(bytes), turning);
    if (begins({"BM", "GIF8"})) return upright(codecs::decode_bmp_or_gif(bytes), turning);
    if (begins({"P2", "P3", "P5", "P6"}))
      return upright(codecs::decode_netpbm(bytes, white_for), turning);
  } catch (const CodecError& error) {
    throw InputError(name, fmt::format("the picture cannot be decoded: {}", error.what()),
                     "Save it again, or take it out of the data.");
  }
  throw InputError(name, "this is no PNG, JPEG, WebP, TIFF, BMP, GIF, PPM or PGM picture",
                   "Convert it to PNG (mogrify -format png FILE), or take it out of the data.");
}

std::string encode_jpeg(ImageView image, int quality) {
  jpeg_error_mgr errors{};
  jpeg_compress_struct jpeg{};
  jpeg.err = jpeg_std_error(&errors);
  errors.error_exit = throw_jpeg_error;
  jpeg_create_compress(&jpeg);
  unsigned char* bytes = nullptr;
  unsigned long size = 0;
  const std::shared_ptr<void> release(nullptr, [&](void*) {
    jpeg_destroy_compress(&jpeg);
    std::free(bytes);
  });
  jpeg_mem_dest(&jpeg, &bytes, &size);
  jpeg.image_width = image.shape.width;
  jpeg.image_height = image.shape.height;
  jpeg.input_components = image.shape.channels;
  jpeg.in_color_space = image.shape.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(&jpeg);
  jpeg_set_quality(&jpeg, quality, TRUE);
  jpeg_start_compress(&jpeg, TRUE);
  const std::size_t line = image.shape.size() / image.shape.height;
  while (jpeg.next_scanline < jpeg.image_height) {
    auto* row = const_cast<JSAMPLE*>(&image.pixels[jpeg.next_scanline * line]);
    jpeg_write_scanlines(&jpeg, &row, 1);
  }
  jpeg_finish_compress(&jpeg);
  return {bytes, bytes + size};
}

std::string encode_png(ImageView image) {
  png_image png{};
  png.version = PNG_IMAGE_VERSION;
  png.width = image.shape.width;
  png.height = image.shape.height;
  png.format = image.shape.channels == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&png, bytes.data(), &size, 0, image.pixels.data(), 0, nullptr) ==
      0) {
    throw std::runtime_error(fmt::format("libpng cannot encode a picture: {}", png.message));
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace faultline::data
