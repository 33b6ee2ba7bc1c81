#include "data/formats/idx.hpp"

#include <map>

#include "core/error.hpp"
#include "core/limits.hpp"

namespace faultline::data {

Array read_idx(Stream& stream) {
  static const std::map<int, Element> elements{
      {0x08, Element::of<std::uint8_t>()}, {0x09, Element::of<std::int8_t>()},
      {0x0B, Element::of<std::int16_t>()}, {0x0C, Element::of<std::int32_t>()},
      {0x0D, Element::of<float>()},        {0x0E, Element::of<double>()}};
  const auto magic = stream.read_exactly(4);
  if (magic[0] != 0 || magic[1] != 0 || !elements.contains(magic[2]) || magic[3] == 0) {
    throw InputError(stream.name(), "it does not start as an IDX file does", kCopyAgain);
  }
  Array array{.element = elements.at(magic[2])};
  for (int axis = 0; axis < magic[3]; ++axis) {
    std::size_t size = 0;
    for (const std::uint8_t byte : stream.read_exactly(4)) size = size << 8 | byte;
    array.shape.push_back(size);
  }
  array.bytes =
      stream.read_exactly(limits::checked_bytes(array.shape, array.element.size, stream.name()));
  stream.finish();
  array.swap_byte_order();
  return array;
}

}  // namespace faultline::data
