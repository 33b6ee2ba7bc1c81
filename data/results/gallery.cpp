#include "data/results/gallery.hpp"

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/path.hpp"
#include "data/formats/hdf5.hpp"
#include "data/images.hpp"

namespace faultline::data {

namespace {

constexpr const char* kGalleryFormat = "faultline gallery";
constexpr std::array kGalleryParts{std::pair("unrealistic", &Gallery::unrealistic),
                                   std::pair("unlabelled", &Gallery::unlabelled),
                                   std::pair("near_duplicates", &Gallery::near_duplicates),
                                   std::pair("sources", &Gallery::sources)};

}  // namespace

void save_gallery(const Gallery& gallery, const Path& path) {
  Hdf5Writer file(Packing::quick);
  file.set_format(kGalleryFormat, 1);
  for (const auto& [name, part] : kGalleryParts) {
    if ((gallery.*part).count() > 0) file.write(name, gallery.*part);
  }
  file.write("source_rows", gallery.source_rows);
  write_file(path, file.bytes());
}

Gallery load_gallery(const Path& path, ImageShape shape) {
  if (!exists(path)) return {};
  const Hdf5Reader file(path);
  file.require_format(kGalleryFormat, 1, "Remove it: only the report needs it.");
  Gallery gallery{.source_rows = file.read("source_rows").integers()};
  for (const auto& [name, part] : kGalleryParts) {
    if (file.has(name)) gallery.*part = {shape, file.read(name).bytes};
  }
  if (gallery.sources.count() != gallery.source_rows.size())
    throw InputError(path, "its sources do not match their rows", kCopyAgain);
  return gallery;
}

}  // namespace faultline::data
