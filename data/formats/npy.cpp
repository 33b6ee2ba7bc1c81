#include "data/formats/npy.hpp"

#include <fmt/ranges.h>
#include <boost/locale/encoding_utf.hpp>

#include <cstring>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace faultline::data {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

std::string read_header(Stream& stream) {
  const auto start = stream.read_exactly(8);
  if (std::memcmp(start.data(), kMagic.data(), kMagic.size()) != 0) {
    throw InputError(stream.name(), "it does not start as an NPY file does",
                     "Save the array with numpy.save.");
  }
  const auto size_bytes = stream.read_exactly(start[6] == 1 ? 2 : 4);
  std::uint32_t size = 0;
  std::memcpy(&size, size_bytes.data(), size_bytes.size());
  if (size > 1 << 20) throw InputError(stream.name(), "its NPY header is too long", kCopyAgain);
  const auto header = stream.read_exactly(size);
  return {header.begin(), header.end()};
}

/// What follows `key` in the header's Python dictionary.
std::string_view field(std::string_view header, std::string_view key, const std::string& file) {
  const std::size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) {
    throw InputError(file, fmt::format("its NPY header has no {}", key), kCopyAgain);
  }
  return trim(header.substr(colon + 1));
}

Extents parse_shape(std::string_view text, const std::string& file) {
  Extents shape;
  for (const std::string& piece : split(text.substr(0, text.find(')')), "(,L")) {
    const auto size = parse_number(piece);
    if (!size || *size < 0 || *size > 1e18) {
      throw InputError(file, "its NPY header has a bad shape", kCopyAgain);
    }
    shape.push_back(static_cast<std::size_t>(*size));
  }
  return shape;
}

std::vector<std::uint8_t> to_c_order(const std::vector<std::uint8_t>& bytes, const Extents& shape,
                                     std::size_t item) {
  std::vector<std::uint8_t> ordered(bytes.size());
  for (std::size_t source = 0; source < bytes.size() / item; ++source) {
    // The first axis is the fastest in the source, and the slowest in the target.
    std::size_t target = 0;
    for (std::size_t rest = source; const std::size_t size : shape) {
      target = target * size + rest % size;
      rest /= size;
    }
    std::memcpy(&ordered[target * item], &bytes[source * item], item);
  }
  return ordered;
}

/// Turns fixed-width code units, `width` to a string, into UTF-8 strings.
void decode_texts(Array& array, std::size_t width) {
  const std::vector<int> units = array.integers();
  for (auto at = units.begin(); at != units.end(); at += static_cast<std::ptrdiff_t>(width)) {
    const auto end = std::find(at, at + static_cast<std::ptrdiff_t>(width), 0);
    array.texts.push_back(array.element.size == 1
                              ? as_utf8(std::string(at, end))
                              : boost::locale::conv::utf_to_utf<char>(std::u32string(at, end)));
  }
  array.element.kind = Element::Kind::text;
  array.bytes.clear();
}

std::string encode(const std::string& type, const Extents& shape, const void* data,
                   std::size_t bytes) {
  std::string header = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                   type, fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  header.append(63 - (header.size() + 10) % 64, ' ') += '\n';
  std::string file(kMagic);
  file += {1, 0, static_cast<char>(header.size() & 0xFF), static_cast<char>(header.size() >> 8)};
  return file.append(header).append(static_cast<const char*>(data), bytes);
}

}  // namespace

Array read_npy(Stream& stream) {
  const std::string& file = stream.name();
  const std::string header = read_header(stream);
  std::string_view type = field(header, "descr", file);
  type = type.substr(0, type.find_first_of("'\"", 1));
  const char kind = type.size() > 2 ? type[2] : '?';
  if (kind == 'O') {
    throw InputError(file, "it holds pickled Python objects, which are never loaded",
                     "Save plain arrays instead: numpy.stack(images), and labels.astype(str).");
  }
  const int width =
      std::max(0, parse_whole(type.substr(std::min<std::size_t>(3, type.size()))).value_or(0));
  const bool is_text = kind == 'U' || kind == 'S';
  Array array{.shape = parse_shape(field(header, "shape", file), file)};
  if (kind == 'i' || kind == 'f') array.element.kind = static_cast<Element::Kind>(kind);
  array.element.size = is_text ? (kind == 'U' ? 4 : 1) : width;
  if (std::string_view("iufbUS").find(kind) == std::string_view::npos || width == 0 ||
      !array.element.is_supported_number()) {
    throw InputError(file, fmt::format("its type {} is neither numbers nor text", quote(type)),
                     "Save it as uint8, float32 or str.");
  }
  const std::size_t item = array.element.size * (is_text ? width : 1);
  array.bytes = stream.read_exactly(limits::checked_bytes(array.shape, item, file));
  stream.finish();
  if (field(header, "fortran_order", file).starts_with("True")) {
    array.bytes = to_c_order(array.bytes, array.shape, item);
  }
  if (type[1] == '>') array.swap_byte_order();
  if (is_text) decode_texts(array, width);
  return array;
}

std::string encode_npy(const ArrayView& array) {
  return encode(fmt::format("{}{}", static_cast<char>(array.element.kind), array.element.size),
                array.shape, array.data, product(array.shape) * array.element.size);
}

std::string encode_npy(const std::vector<std::string>& texts) {
  std::size_t width = 1;
  for (const std::string& text : texts) width = std::max(width, text.size());
  std::u32string units;
  for (const std::string& text : texts) {
    const std::size_t end = units.size() + width;
    units.append(boost::locale::conv::utf_to_utf<char32_t>(text)).resize(end);
  }
  return encode(fmt::format("U{}", width), {texts.size()}, units.data(), units.size() * 4);
}

}  // namespace faultline::data
