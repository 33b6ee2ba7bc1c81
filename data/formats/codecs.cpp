#include "data/formats/codecs.hpp"

#include <fmt/format.h>
#include <stb/stb_image.h>
#include <tiffio.h>
#include <webp/decode.h>
#include <webp/demux.h>

#include <charconv>
#include <climits>
#include <cmath>
#include <memory>

#include "core/limits.hpp"

namespace faultline::data::codecs {
namespace {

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
  /// What each sample after the colours holds.
  [[nodiscard]] std::vector<std::uint16_t> extra_samples() const {
    std::uint16_t count = 0;
    const std::uint16_t* kinds = nullptr;
    TIFFGetFieldDefaulted(get(), TIFFTAG_EXTRASAMPLES, &count, &kinds);
    return {kinds, kinds + count};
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
    if (from == SEEK_CUR) offset += self.position_;
    if (from == SEEK_END) offset += self.bytes_.size();
    return self.position_ = offset;
  }

  std::string_view bytes_;
  std::size_t position_ = 0;
  std::unique_ptr<TIFF, void (*)(TIFF*)> file_{nullptr, TIFFClose};
};

/// libtiff's own conversion keeps only the high byte, which leaves 12-bit scans nearly black.
Images read_16_bit_tiff(const Tiff& tiff, std::uint32_t height, std::uint32_t width,
                        const WhiteFor& white_for) {
  const std::size_t step = tiff.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
  Images image = allocate(height, width, step % 2 == 0 ? 4 : 3);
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
  return from_16_bits(samples, std::move(image), white_for);
}

/// Reads the rows as they are stored, and the colours without multiplying them by alpha.
Images read_rgba_tiff(const Tiff& tiff, std::uint32_t height, std::uint32_t width) {
  Images image = allocate(height, width, 4);
  // libtiff leaves colours alone only when it takes them to be multiplied already.
  if (std::vector<std::uint16_t> kinds = tiff.extra_samples(); !kinds.empty()) {
    kinds[0] = EXTRASAMPLE_ASSOCALPHA;
    TIFFSetField(tiff.get(), TIFFTAG_EXTRASAMPLES, static_cast<int>(kinds.size()), kinds.data());
  }
  // It can flip a picture but not turn it, so it is asked for the orientation that the file has.
  if (TIFFReadRGBAImageOriented(tiff.get(), width, height,
                                reinterpret_cast<std::uint32_t*>(image.pixels.data()),
                                tiff.field<std::uint16_t>(TIFFTAG_ORIENTATION), 1) == 0)
    throw CodecError("it is damaged, or of a kind that libtiff does not convert");
  return image;
}

void divide_by_alpha(Images& image) {
  for (std::size_t at = 0; at < image.pixels.size(); at += 4) {
    const int alpha = image.pixels[at + 3];
    for (std::size_t c = at; c < at + 3; ++c)
      image.pixels[c] = alpha == 0 ? 0 : std::min(255, image.pixels[c] * 255 / alpha);
  }
}

std::string webp_exif(std::string_view bytes) {
  const WebPData file{reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
  const std::unique_ptr<WebPDemuxer, void (*)(WebPDemuxer*)> chunks(WebPDemux(&file),
                                                                    WebPDemuxDelete);
  WebPChunkIterator found{};
  if (!chunks || WebPDemuxGetChunk(chunks.get(), "EXIF", 1, &found) == 0) return "";
  const std::string exif(found.chunk.bytes, found.chunk.bytes + found.chunk.size);
  WebPDemuxReleaseChunkIterator(&found);
  return exif.starts_with(kExifStart) ? exif : std::string(kExifStart) + exif;
}

/// Takes the next number off a PGM's or PPM's text, past any spaces and comments.
std::uint32_t take_netpbm_number(std::string_view& text) {
  const auto skip_to = [&](std::size_t at) { text.remove_prefix(std::min(at, text.size())); };
  constexpr std::string_view kSpaces = " \t\n\v\f\r";
  skip_to(text.find_first_not_of(kSpaces));
  while (text.starts_with('#')) {
    skip_to(text.find_first_of("\r\n"));
    skip_to(text.find_first_not_of(kSpaces));
  }
  if (text.empty()) throw CodecError("it is truncated");
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{}) throw CodecError("it is damaged where a number should be");
  skip_to(end - text.data());
  return number;
}

}  // namespace

void check_pixel_count(std::uint64_t height, std::uint64_t width) {
  if (height * width > limits::kPicturePixels)
    throw CodecError(fmt::format("{}x{} is past the limit of {} megapixels", height, width,
                                 limits::kPicturePixels / 1'000'000));
  if (height * width == 0) throw CodecError("it has no pixels");
}

Images allocate(std::uint64_t height, std::uint64_t width, int channels) {
  check_pixel_count(height, width);
  return Images::blank({static_cast<int>(height), static_cast<int>(width), channels}, 1);
}

Images from_16_bits(std::span<const std::uint16_t> samples, Images image,
                    const WhiteFor& white_for) {
  const std::size_t step = samples.size() / image.shape.area();
  const std::size_t channels = image.shape.channels;
  const auto is_alpha = [&](std::size_t at) { return at % channels == 3; };
  const auto value = [&](std::size_t at) -> int {
    const std::size_t colour = step < 3 ? 0 : at % channels;
    return samples[at / channels * step + (is_alpha(at) ? step - 1 : colour)];
  };
  int brightest = 0;
  for (std::size_t at = 0; at < image.pixels.size(); ++at)
    brightest = std::max(brightest, is_alpha(at) ? 0 : value(at));
  const int white = white_for(brightest);
  for (std::size_t at = 0; at < image.pixels.size(); ++at)
    image.pixels[at] = to_pixel(255.0F * static_cast<float>(value(at)) /
                                static_cast<float>(is_alpha(at) ? 65535 : white));
  return image;
}

Decoded decode_tiff(std::string_view bytes, const WhiteFor& white_for) {
  const Tiff tiff(bytes);
  const auto height = tiff.field<std::uint32_t>(TIFFTAG_IMAGELENGTH);
  const auto width = tiff.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH);
  if (tiff.field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT) != SAMPLEFORMAT_UINT)
    throw CodecError("its values are signed or real numbers, so black and white are unknown");
  const std::vector<std::uint16_t> extras = tiff.extra_samples();
  Images image = tiff.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE) == 16
                     ? read_16_bit_tiff(tiff, height, width, white_for)
                     : read_rgba_tiff(tiff, height, width);
  if (!extras.empty() && extras[0] == EXTRASAMPLE_ASSOCALPHA && image.shape.channels == 4)
    divide_by_alpha(image);
  return {.image = std::move(image), .orientation = tiff.field<std::uint16_t>(TIFFTAG_ORIENTATION)};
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
  return {std::move(image), webp_exif(bytes)};
}

// stb reads no text, ignores the maximum value, and does not notice a short file.
Decoded decode_netpbm(std::string_view bytes, const WhiteFor& white_for) {
  const bool is_text = bytes[1] == '2' || bytes[1] == '3';
  const std::size_t channels = bytes[1] == '3' || bytes[1] == '6' ? 3 : 1;
  bytes.remove_prefix(2);
  const std::size_t width = take_netpbm_number(bytes);
  const std::size_t height = take_netpbm_number(bytes);
  const std::uint32_t white = take_netpbm_number(bytes);
  if (white == 0 || white > 65535) throw CodecError("its maximum value is not from 1 to 65,535");
  check_pixel_count(height, width);
  const std::size_t sample_bytes = is_text || white > 255 ? 2 : 1;
  if (height * width * channels * sample_bytes + (is_text ? 0 : 1) > bytes.size())
    throw CodecError("it is truncated");
  std::vector<std::uint16_t> samples(height * width * channels);
  // One space ends the header.
  const auto* next = reinterpret_cast<const std::uint8_t*>(bytes.data()) + 1;
  for (std::uint16_t& sample : samples) {
    std::uint32_t value = is_text ? take_netpbm_number(bytes) : *next++;
    if (!is_text && sample_bytes == 2) value = value << 8U | *next++;
    sample = std::min(value, white);
  }
  Images image = allocate(height, width, 3);
  // Programs write 65,535 for any array of 16 bits, so it does not tell how many of them are used.
  if (white == 65535) return {from_16_bits(samples, std::move(image), white_for)};
  std::vector<std::uint8_t> levels(white + 1);
  for (std::uint32_t value = 0; value <= white; ++value)
    levels[value] = static_cast<std::uint8_t>(std::nearbyint(1.0 * value / white * 255));
  for (std::size_t at = 0; at < image.pixels.size(); ++at)
    image.pixels[at] = levels[samples[channels == 3 ? at : at / 3]];
  return {std::move(image)};
}

Decoded decode_bmp_or_gif(std::string_view bytes) {
  const auto* start = reinterpret_cast<const stbi_uc*>(bytes.data());
  const int size = static_cast<int>(std::min<std::size_t>(bytes.size(), INT_MAX));
  int width = 0;
  int height = 0;
  int channels = 0;
  if (stbi_info_from_memory(start, size, &width, &height, &channels) == 0)
    throw CodecError("its header is damaged");
  // A BMP that is stored from the top down states a negative height.
  Images image = allocate(std::abs(std::int64_t{height}), std::abs(std::int64_t{width}), 4);
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
      stbi_load_from_memory(start, size, &width, &height, &channels, 4), stbi_image_free);
  if (!pixels || height != image.shape.height || width != image.shape.width)
    throw CodecError("it is damaged");
  std::copy_n(pixels.get(), image.pixels.size(), image.pixels.begin());
  return {std::move(image)};
}

}  // namespace faultline::data::codecs
