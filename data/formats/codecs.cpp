#include "data/formats/codecs.hpp"

#include <fmt/format.h>
#include <stb/stb_image.h>
#include <tiffio.h>
#include <webp/decode.h>

#include <climits>
#include <memory>

#include "core/limits.hpp"

namespace faultline::data::codecs {
namespace {

/// Grey or RGB samples of 16 bits, with or without alpha, as RGB.
Images from_deep(std::span<const std::uint16_t> samples, Images image, const WhiteFor& white_for) {
  const std::size_t step = samples.size() / image.shape.area();
  Images deep = allocate(image.shape.height, image.shape.width, 6);
  for (std::size_t at = 0; at < image.pixels.size(); ++at) {
    const std::uint16_t value = samples[at / 3 * step + (step < 3 ? 0 : at % 3)];
    deep.pixels[2 * at] = value >> 8U;
    deep.pixels[2 * at + 1] = value & 0xFFU;
  }
  narrow(deep, white_for, image);
  return image;
}

/// A TIFF file in memory.
class Tiff {
 public:
  explicit Tiff(std::string_view bytes) : bytes_(bytes) {
    const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(
        TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
    const auto silent = [](TIFF*, void*, const char*, const char*, va_list) { return 1; };
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), silent, nullptr);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), silent, nullptr);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), 4 * limits::kPicturePixels);
    file_.reset(TIFFClientOpenExt(
        "", "rm", this, read, [](thandle_t, void*, tmsize_t) -> tmsize_t { return 0; }, seek,
        [](thandle_t) { return 0; },
        [](thandle_t self) -> toff_t { return static_cast<Tiff*>(self)->bytes_.size(); }, nullptr,
        nullptr, options.get()));
    if (!file_) throw CodecError("its header is damaged");
  }

  template <class Value>
  [[nodiscard]] Value field(ttag_t tag) const {
    Value value{};
    TIFFGetFieldDefaulted(get(), tag, &value);
    return value;
  }
  [[nodiscard]] TIFF* get() const { return file_.get(); }

 private:
  static tmsize_t read(thandle_t handle, void* target, tmsize_t size) {
    Tiff& self = *static_cast<Tiff*>(handle);
    const std::size_t copied = self.bytes_.copy(static_cast<char*>(target), size,
                                                std::min(self.position_, self.bytes_.size()));
    self.position_ += copied;
    return static_cast<tmsize_t>(copied);
  }
  static toff_t seek(thandle_t handle, toff_t offset, int from) {
    Tiff& self = *static_cast<Tiff*>(handle);
    return self.position_ = offset + (from == SEEK_CUR   ? self.position_
                                      : from == SEEK_END ? self.bytes_.size()
                                                         : 0);
  }

  std::string_view bytes_;
  std::size_t position_ = 0;
  std::unique_ptr<TIFF, void (*)(TIFF*)> file_{nullptr, TIFFClose};
};

/// libtiff's own conversion keeps only the high byte, which leaves 12-bit scans nearly black.
Images read_deep_tiff(const Tiff& tiff, Images image, const WhiteFor& white_for) {
  const std::size_t step = tiff.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
  const std::size_t row_size = image.shape.width * step;
  if (step > 4 || TIFFIsTiled(tiff.get()) != 0 || TIFFScanlineSize64(tiff.get()) != 2 * row_size ||
      !std::ranges::count(std::array{PHOTOMETRIC_MINISBLACK, PHOTOMETRIC_RGB},
                          tiff.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC)))
    throw CodecError("16 bits are read only as plain grey or RGB rows");
  std::vector<std::uint16_t> samples(row_size * image.shape.height);
  for (int y = 0; y < image.shape.height; ++y) {
    if (TIFFReadScanline(tiff.get(), &samples[y * row_size], y, 0) < 0)
      throw CodecError("it is truncated");
  }
  return from_deep(samples, std::move(image), white_for);
}

}  // namespace

void require_modest(std::uint64_t height, std::uint64_t width) {
  if (height * width > limits::kPicturePixels)
    throw CodecError(fmt::format("{}x{} is past the limit of {} megapixels", height, width,
                                 limits::kPicturePixels / 1'000'000));
  if (height * width == 0) throw CodecError("it has no pixels");
}

Images allocate(std::uint64_t height, std::uint64_t width, int channels) {
  require_modest(height, width);
  return Images::blank({static_cast<int>(height), static_cast<int>(width), channels}, 1);
}

void narrow(const Images& deep, const WhiteFor& white_for, Images& image) {
  const auto value = [&](std::size_t at) {
    return deep.pixels[2 * at] << 8 | deep.pixels[2 * at + 1];
  };
  const auto is_alpha = [&](std::size_t at) { return at % image.shape.channels == 3; };
  int brightest = 0;
  for (std::size_t at = 0; at < image.pixels.size(); ++at)
    brightest = std::max(brightest, is_alpha(at) ? 0 : value(at));
  const int white = white_for(brightest);
  for (std::size_t at = 0; at < image.pixels.size(); ++at)
    image.pixels[at] = to_pixel(255.0F * static_cast<float>(value(at)) /
                                static_cast<float>(is_alpha(at) ? 65535 : white));
}

Decoded decode_tiff(std::string_view bytes, const WhiteFor& white_for) {
  const Tiff tiff(bytes);
  const auto height = tiff.field<std::uint32_t>(TIFFTAG_IMAGELENGTH);
  const auto width = tiff.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH);
  if (tiff.field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT) != SAMPLEFORMAT_UINT)
    throw CodecError("its values are signed or real numbers, so black and white are unknown");
  if (tiff.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE) == 16)
    return {read_deep_tiff(tiff, allocate(height, width, 3), white_for)};
  Images image = allocate(height, width, 4);
  if (TIFFReadRGBAImageOriented(tiff.get(), width, height,
                                reinterpret_cast<std::uint32_t*>(image.pixels.data()),
                                ORIENTATION_TOPLEFT, 1) == 0)
    throw CodecError("it is damaged, or of a kind that libtiff does not convert");
  return {std::move(image)};
}

Decoded decode_webp(std::string_view bytes) {
  const auto* start = reinterpret_cast<const std::uint8_t*>(bytes.data());
  int width = 0;
  int height = 0;
  if (WebPGetInfo(start, bytes.size(), &width, &height) == 0)
    throw CodecError("its header is damaged");
  Images image = allocate(height, width, 4);
  if (WebPDecodeRGBAInto(start, bytes.size(), image.pixels.data(), image.pixels.size(),
                         4 * width) == nullptr)
    throw CodecError("it is damaged, or is an animation");
  return {std::move(image)};
}

Decoded decode_plain(std::string_view bytes, const WhiteFor& white_for) {
  const auto* start = reinterpret_cast<const stbi_uc*>(bytes.data());
  const int size = static_cast<int>(std::min<std::size_t>(bytes.size(), INT_MAX));
  int width = 0;
  int height = 0;
  int channels = 0;
  if (stbi_info_from_memory(start, size, &width, &height, &channels) == 0)
    throw CodecError("its header is damaged");
  // A BMP that is stored from the top down states a negative height.
  Images image = allocate(std::abs(std::int64_t{height}), std::abs(std::int64_t{width}), 4);
  if (bytes.starts_with('P')) {
    // stb neither notices a short file, nor reads 16 bits in their right order.
    const std::size_t stored =
        image.shape.area() * channels * (stbi_is_16_bit_from_memory(start, size) != 0 ? 2 : 1);
    if (stored >= bytes.size()) throw CodecError("it is truncated");
    if (stored > image.shape.area() * channels) {
      std::vector<std::uint16_t> samples(stored / 2);
      for (std::size_t at = bytes.size() - stored; std::uint16_t& sample : samples) {
        sample = start[at] << 8 | start[at + 1];
        at += 2;
      }
      return {from_deep(samples, allocate(height, width, 3), white_for)};
    }
  }
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
      stbi_load_from_memory(start, size, &width, &height, &channels, 4), stbi_image_free);
  if (!pixels || height != image.shape.height || width != image.shape.width)
    throw CodecError("it is damaged");
  std::copy_n(pixels.get(), image.pixels.size(), image.pixels.begin());
  return {std::move(image)};
}

}  // namespace faultline::data::codecs
