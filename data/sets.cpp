#include "data/sets.hpp"

#include <zlib.h>

#include <cmath>
#include <map>
#include <numeric>
#include <unordered_set>
#include <utility>

#include "core/files.hpp"
#include "data/duplicates.hpp"
#include "data/transforms.hpp"

namespace faultline::data {

namespace {

constexpr std::size_t kMostClassThinning = 10;

/// Rows to train on, and rows to keep back.
std::array<std::vector<std::size_t>, 2> held_out_rows(const ImageSet& images, int class_count,
                                                      const DuplicateGroups& groups,
                                                      Random random) {
  const auto count = static_cast<double>(images.count());
  const double share = count < 2500 ? 0.2 : std::min(0.1, 5000 / count);
  const auto members = groups.members();
  std::vector<std::optional<bool>> is_held(groups.count);
  std::array<std::vector<std::size_t>, 2> sides;
  for (const auto& rows : images.rows_by_class(class_count)) {
    const auto wanted =
        static_cast<std::size_t>(std::ceil(share * static_cast<double>(rows.size())));
    std::size_t held = 0;
    for (const std::size_t pick : random.choose(rows.size(), rows.size())) {
      const int group = groups.of_row[rows[pick]];
      std::optional<bool>& side = is_held[group];
      if (!side) {
        side = held < wanted && 2 * (held + members[group].size()) <= rows.size();
        held += *side ? members[group].size() : 0;
      }
      sides.at(*side ? 1 : 0).push_back(rows[pick]);
    }
  }
  return sides;
}

}  // namespace

std::string_view bytes_of(ImageView image) {
  return {reinterpret_cast<const char*>(image.pixels.data()), image.pixels.size()};
}

std::uint32_t checksum_of(ImageView image) {
  return crc32_z(0, image.pixels.data(), image.pixels.size());
}

std::vector<std::uint32_t> checksums_of(ImageView images) {
  std::vector<std::uint32_t> checksums(images.count());
  for (std::size_t row = 0; row < images.count(); ++row) checksums[row] = checksum_of(images[row]);
  std::ranges::sort(checksums);
  return checksums;
}

void append(ImageSet& set, const ImageSet& more) {
  if (more.count() == 0) return;
  set.groups.clear();
  set.columns.clear();
  set.files.clear();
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

ImageSet split_off(ImageSet& set, std::size_t count, Random random) {
  const auto members = DuplicateGroups::of(set).members();
  std::vector<std::size_t> taken;
  std::vector<std::size_t> left;
  for (const std::size_t group : random.choose(members.size(), members.size()))
    std::ranges::copy(members[group], std::back_inserter(taken.size() < count ? taken : left));
  ImageSet part = set.select(taken);
  set = set.select(left);
  return part;
}

std::vector<std::size_t> limited_rows(std::span<const int> labels, std::size_t limit) {
  std::vector<std::size_t> rows(labels.size());
  std::iota(rows.begin(), rows.end(), 0);
  if (limit >= rows.size()) return rows;
  std::map<int, std::size_t> seen;
  std::vector<std::size_t> turns;
  bool misses_a_class = false;
  for (const int label : labels) {
    turns.push_back(seen[label]++);
    misses_a_class = misses_a_class || (turns.back() == 0 && turns.size() > limit);
  }
  if (misses_a_class)
    std::ranges::stable_sort(rows, {}, [&](std::size_t row) { return turns[row]; });
  rows.resize(limit);
  std::ranges::sort(rows);
  return rows;
}

std::vector<std::size_t> rows_in_turns(std::span<const int> labels, Random random) {
  std::vector<std::size_t> rows = random.choose(labels.size(), labels.size());
  std::map<int, std::size_t> seen;
  std::vector<std::size_t> turns(rows.size());
  for (const std::size_t row : rows) turns[row] = seen[labels[row]]++;
  std::ranges::stable_sort(rows, {}, [&](std::size_t row) { return turns[row]; });
  return rows;
}

ImageSet with_class_shares(const ImageSet& set, std::span<const int> labels, Random random) {
  if (labels.empty() || set.labels.empty()) return set;
  const auto members =
      set.rows_by_class(std::max(std::ranges::max(labels), std::ranges::max(set.labels)) + 1);
  std::map<int, double> wanted;
  for (const int label : labels) ++wanted[label];
  double scale = INFINITY;
  double available = 0;
  for (const auto& [label, count] : wanted) {
    const auto size = static_cast<double>(members[label].size());
    scale = std::min(scale, size / count);
    available += size;
  }
  scale = std::max(scale, available / static_cast<double>(kMostClassThinning * labels.size()));
  std::vector<std::size_t> rows;
  for (const auto& [label, count] : wanted) {
    for (const std::size_t pick : random.choose(std::llround(scale * count), members[label].size()))
      rows.push_back(members[label][pick]);
  }
  std::ranges::sort(rows);
  return set.select(rows);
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

std::size_t count_shared(const ImageSet& set, const ImageSet& others) {
  if (!set.is_listed())
    return set.images.count() - rows_absent_from(set.images, others.images).size();
  // Only files of one length are read, and each of those once.
  std::error_code absent;
  std::map<std::uintmax_t, std::vector<std::string>> unread;
  for (const std::string& file : others.files)
    unread[std::filesystem::file_size(file, absent)].push_back(file);
  std::unordered_set<std::string> known;
  return std::ranges::count_if(set.files, [&](const std::string& file) {
    const auto alike = unread.find(std::filesystem::file_size(file, absent));
    if (absent || alike == unread.end() || alike->first == 0) return false;
    for (const std::string& other : std::exchange(alike->second, {}))
      known.insert(sha256_of_file(other));
    return known.contains(sha256_of_file(file));
  });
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
  auto sides = held_out_rows(images, class_count, DuplicateGroups::of(images), random);
  // With one picture to each class, there is nothing else to calibrate on.
  if (sides[1].empty())
    sides = held_out_rows(images, class_count, DuplicateGroups::none(images.count()), random);
  return {images.select(sides[0]), images.select(sides[1])};
}

}  // namespace faultline::data
