#include "data/sets.hpp"

#include <unordered_set>

#include <cmath>
#include "data/transforms.hpp"

namespace faultline::data {

std::string_view bytes_of(ImageView image) {
  return {reinterpret_cast<const char*>(image.pixels.data()), image.pixels.size()};
}

void append(ImageSet& set, const ImageSet& more) {
  if (more.count() == 0) return;
  set.images.append(more.images);
  set.labels.insert(set.labels.end(), more.labels.begin(), more.labels.end());
}

ImageSet sample_of(const ImageSet& set, std::size_t count, Random random) {
  return set.select(random.choose(count, set.count()));
}

ImageSet take_from(ImageSet& set, std::size_t count, Random random) {
  const std::vector<std::size_t> order = random.choose(set.count(), set.count());
  count = std::min(count, order.size());
  ImageSet taken = set.select(std::span(order).first(count));
  set = set.select(std::span(order).subspan(count));
  return taken;
}

std::vector<std::size_t> rows_absent_from(ImageView images, ImageView others) {
  std::unordered_set<std::string_view> known;
  for (std::size_t row = 0; row < others.count(); ++row) known.insert(bytes_of(others[row]));
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < images.count(); ++row) {
    if (!known.contains(bytes_of(images[row]))) rows.push_back(row);
  }
  return rows;
}

ImageSet randomly_posed(ImageSet set, const PoseRange& range, Random random) {
  std::vector<Pose> poses(set.count());
  for (Pose& pose : poses) pose = range.draw(random);
  set.images = posed(set.images, poses);
  return set;
}

ImageSet with_mirror_images(ImageSet set) {
  const auto [height, width, channels] = set.images.shape;
  const std::ptrdiff_t line = std::ptrdiff_t{width} * channels;
  ImageSet flipped = set;
  for (std::ptrdiff_t start = 0; start < std::ssize(set.images.pixels); start += line) {
    for (std::ptrdiff_t at = 0; at < line; at += channels)
      std::copy_n(&set.images.pixels[start + at], channels,
                  &flipped.images.pixels[start + line - channels - at]);
  }
  append(set, flipped);
  return set;
}

HeldOutSplit hold_out(const ImageSet& images, int class_count, Random random) {
  const auto count = static_cast<double>(images.count());
  const double share = count < 2500 ? 0.2 : std::min(0.1, 5000 / count);
  std::vector<std::size_t> train;
  std::vector<std::size_t> held_out;
  for (const auto& rows : images.rows_by_class(class_count)) {
    const auto kept = static_cast<std::size_t>(std::ceil(share * static_cast<double>(rows.size())));
    const std::vector<std::size_t> order = random.choose(rows.size(), rows.size());
    for (std::size_t i = 0; i < order.size(); ++i) {
      (i < kept && i + 1 < order.size() ? held_out : train).push_back(rows[order[i]]);
    }
  }
  return {images.select(train), images.select(held_out)};
}

}  // namespace faultline::data
