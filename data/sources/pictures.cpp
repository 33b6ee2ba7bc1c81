#include "data/sources/pictures.hpp"

#include <array>
#include <atomic>

#include "data/error.hpp"
#include "data/formats/picture.hpp"
#include "data/limits.hpp"
#include "data/parallel.hpp"
#include "data/text.hpp"
#include "data/transforms.hpp"

namespace faultline::data {
namespace {

namespace fs = std::filesystem;

constexpr int kLongestSide = 256;
constexpr int kDeepestFolder = 8;

void collect(const Path& folder, const PictureFile& kind, int depth,
             std::vector<PictureFile>& files) {
  if (depth > kDeepestFolder) {
    throw InputError(folder, fmt::format("folders nest more than {} deep", kDeepestFolder),
                     "Check for a link that leads back up.");
  }
  for (const Path& entry : list_folder(folder)) {
    if (fs::is_directory(entry)) {
      collect(entry, kind, depth + 1, files);
    } else if (is_picture(entry)) {
      files.push_back({entry, kind.label, kind.split});
    }
  }
}

void collect_classes(const Path& folder, Split split, std::vector<PictureFile>& files) {
  for (const Path& entry : list_folder(folder)) {
    if (fs::is_directory(entry)) {
      collect(entry, {.label = as_utf8(entry.filename().native()), .split = split}, 0, files);
    } else if (is_picture(entry)) {
      files.push_back({entry, "", split});
    }
  }
}

Images decode(const Path& path) {
  return decode_picture(read_file(path, limits::kModelBytes), path);
}

/// The commonest size in an even sample of the files.
ImageShape commonest_size(const std::vector<PictureFile>& files) {
  std::vector<ImageShape> shapes(std::min<std::size_t>(files.size(), 101));
  parallel_for(shapes.size(), [&](std::size_t i) {
    shapes[i] = decode(files[i * files.size() / shapes.size()].path).shape;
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
                                      Source& source) {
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
      const Images image = decode(members[i]->path);
      if (image.shape.channels > shape.channels) needs_colour = true;
      if (image.shape.height != shape.height || image.shape.width != shape.width) ++resized;
      std::ranges::copy(converted(image, shape).pixels, part.images.writable(i).begin());
    });
    if (needs_colour) return {};
    for (const PictureFile* file : members) {
      if (!file->label.empty()) part.labels.add(file->label);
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

std::vector<PictureFile> list_pictures(const Path& folder) {
  std::vector<Path> split_folders;
  std::size_t folders = 0;
  bool has_classes = false;
  for (const Path& entry : list_folder(folder)) {
    if (!fs::is_directory(entry)) continue;
    ++folders;
    if (!split_named(entry.filename().native())) continue;
    split_folders.push_back(entry);
    has_classes = has_classes || std::ranges::any_of(list_folder(entry), [](const Path& inner) {
                    return fs::is_directory(inner);
                  });
  }
  std::vector<PictureFile> files;
  // A folder "train" of bare pictures, beside "car" and "ship", is a class.
  if (has_classes || (folders > 0 && folders == split_folders.size())) {
    for (const Path& entry : split_folders) {
      collect_classes(entry, split_in_name(entry.filename().native()), files);
    }
  } else {
    collect_classes(folder, Split::whole, files);
  }
  return files;
}

Source read_pictures(const Path& origin, const std::vector<PictureFile>& files) {
  Source source;
  if (files.empty()) return source;
  ImageShape shape = commonest_size(files);
  std::optional<std::size_t> resized;
  for (const int channels : {1, 3}) {
    shape.channels = channels;
    limits::checked_bytes(std::array{files.size(), shape.size()}, 1, origin);
    resized = decode_all(files, shape, source);
    if (resized) break;
  }
  if (resized > 0) {
    source.notes.push_back(fmt::format("{} of {} pictures were scaled to {}x{}.",
                                       resized.value_or(0), files.size(), shape.height,
                                       shape.width));
  }
  return source;
}

}  // namespace faultline::data
