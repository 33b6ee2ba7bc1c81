#include "data/sources/pictures.hpp"

#include <array>
#include <atomic>
#include <mutex>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/parallel.hpp"
#include "core/text.hpp"
#include "data/formats/picture.hpp"
#include "data/sets.hpp"
#include "data/transforms.hpp"

namespace faultline::data {
namespace {

constexpr int kLongestSide = 256;

/// The first so many of each split, and as many that are spread over all its classes.
std::vector<PictureFile> within_limit(const std::vector<PictureFile>& files, std::size_t limit) {
  std::map<Split, std::pair<std::vector<const PictureFile*>, Labels>> splits;
  for (const PictureFile& file : files) {
    splits[file.split].first.push_back(&file);
    splits[file.split].second.add(file.label);
  }
  std::vector<PictureFile> kept;
  for (const auto& [split, part] : splits) {
    const auto& [members, labels] = part;
    const std::vector<std::size_t> spread =
        limited_rows(labels.rows(), std::max(limit, labels.codes().size()));
    for (std::size_t row = 0; row < members.size(); ++row) {
      if (row < limit || std::ranges::binary_search(spread, row)) kept.push_back(*members[row]);
    }
  }
  return kept;
}

Images decode(const Path& path, const std::function<int(int)>& white_for) {
  return decode_picture(read_file(path, limits::kModelBytes), path, white_for);
}

/// The commonest size in an even sample of the files.
ImageShape commonest_size(const std::vector<PictureFile>& files) {
  std::vector<ImageShape> shapes(std::min<std::size_t>(files.size(), 101));
  parallel_for(shapes.size(), [&](std::size_t i) {
    shapes[i] =
        decode(files[i * files.size() / shapes.size()].path, [](int) { return 65535; }).shape;
    shapes[i].channels = 1;
  });
  // Among sizes that are equally common, the one nearest the middle is taken.
  std::ranges::stable_sort(shapes, {}, &ImageShape::area);
  ImageShape best = shapes[shapes.size() / 2];
  for (const ImageShape& shape : shapes) {
    if (std::ranges::count(shapes, shape) > std::ranges::count(shapes, best)) best = shape;
  }
  return fitted(best, kLongestSide);
}

/// Fills the parts, and counts the resized pictures. Nothing when colour turns up among grey ones.
std::optional<std::size_t> decode_all(const std::vector<PictureFile>& files, ImageShape shape,
                                      const LoadOptions& options, Source& source) {
  std::mutex turn;
  const auto white_for = [&](int brightest) {
    const std::scoped_lock lock(turn);
    return *source.white_levels.insert(white_level(brightest, options)).first;
  };
  std::map<std::pair<Split, bool>, std::vector<const PictureFile*>> groups;
  for (const PictureFile& file : files) groups[{file.split, file.label.empty()}].push_back(&file);
  std::atomic<bool> needs_colour = false;
  std::atomic<std::size_t> resized = 0;
  source.parts.clear();
  for (const auto& group : groups) {
    const auto& members = group.second;
    SourcePart part{group.first.first, Images::blank(shape, members.size()), {}};
    parallel_for(members.size(), [&](std::size_t i) {
      if (needs_colour) return;
      const Images image = decode(members[i]->path, white_for);
      if (image.shape.channels > shape.channels) needs_colour = true;
      if (image.shape.height != shape.height || image.shape.width != shape.width) ++resized;
      std::ranges::copy(converted(image, shape).pixels, part.images.writable(i).begin());
    });
    if (needs_colour) return {};
    for (const PictureFile* file : members) {
      if (!file->label.empty()) part.labels.add(file->label);
      part.cells.push_back(file->cells);
    }
    source.parts.push_back(std::move(part));
  }
  return resized;
}

}  // namespace

bool is_picture(const Path& path) {
  return is_one_of(extension_of(path), {".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".gif",
                                        ".webp", ".tif", ".tiff", ".heic", ".ppm", ".pgm"});
}

Source read_pictures(const Path& origin, const std::vector<PictureFile>& files,
                     const LoadOptions& options) {
  Source source;
  if (files.empty()) return source;
  const std::vector<PictureFile> kept = within_limit(files, options.limit.value_or(files.size()));
  ImageShape shape = commonest_size(kept);
  std::optional<std::size_t> resized;
  for (const int channels : {1, 3}) {
    shape.channels = channels;
    limits::checked_bytes(std::array{kept.size(), shape.size()}, 1, origin);
    resized = decode_all(kept, shape, options, source);
    if (resized) break;
  }
  if (resized > 0) {
    source.notes.push_back(fmt::format("{} of {} pictures were scaled to {}x{}.",
                                       resized.value_or(0), kept.size(), shape.height,
                                       shape.width));
  }
  return source;
}

}  // namespace faultline::data
