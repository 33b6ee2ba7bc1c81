#include "data/sources/cifar.hpp"

#include "core/error.hpp"
#include "core/limits.hpp"

namespace faultline::data {

SourcePart read_cifar_batch(Stream& stream, const Path& path) {
  constexpr ImageShape kShape{32, 32, 3};
  const std::string bytes = stream.read_rest(limits::kModelBytes);
  const std::size_t label_bytes = bytes.size() % (kShape.size() + 1) == 0 ? 1 : 2;
  const std::size_t record = kShape.size() + label_bytes;
  if (bytes.size() % record != 0) {
    throw InputError(path, "truncated, or not a CIFAR batch: it is no whole number of records",
                     kCopyAgain);
  }
  const std::string name = path.stem();
  SourcePart part{name.starts_with("data_batch") ? Split::train : split_in_name(name),
                  Images::blank(kShape, bytes.size() / record),
                  {}};
  for (std::size_t row = 0; row < part.images.count(); ++row) {
    const char* planes = &bytes[row * record + label_bytes];
    part.labels.push_back(std::to_string(static_cast<unsigned char>(planes[-1])));
    const auto pixels = part.images.writable(row);
    for (std::size_t at = 0; at < pixels.size(); ++at)
      pixels[at] = planes[at % 3 * kShape.area() + at / 3];
  }
  return part;
}

}  // namespace faultline::data
