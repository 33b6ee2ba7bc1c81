#include "data/sources/picture_folders.hpp"

#include <fmt/ranges.h>

#include "core/error.hpp"
#include "core/text.hpp"
#include "data/sources/label_files.hpp"

namespace faultline::data {
namespace {

namespace fs = std::filesystem;

constexpr int kDeepestFolder = 8;

std::vector<Path> subfolders(std::vector<Path> entries) {
  std::erase_if(entries, [](const Path& entry) { return !fs::is_directory(entry); });
  return entries;
}

/// People keep our results beside their classes, and its grids of samples are no class.
bool is_our_result(const Path& folder) {
  return std::ranges::any_of(
      std::array{"findings.h5", "findings.csv", "generator.samples.png",
                 "regressions/generator.samples.png", "gate.json", "compare.json"},
      [&](const char* name) { return fs::exists(folder / name); });
}

void collect(const Path& folder, const PictureFile& kind, int depth, PictureFolder& listing) {
  if (depth > kDeepestFolder) {
    throw InputError(folder, fmt::format("folders nest more than {} deep", kDeepestFolder),
                     "Check for a link that leads back up.");
  }
  if (is_our_result(folder)) return;
  for (const Path& entry : list_data_folder(folder)) {
    if (fs::is_directory(entry)) {
      collect(entry, kind, depth + 1, listing);
    } else if (is_picture(entry)) {
      listing.files.push_back({entry, kind.label, kind.split});
    } else {
      ++listing.skipped[extension_of(entry)];
    }
  }
}

void collect_classes(const Path& folder, Split split, PictureFolder& listing) {
  const std::vector<Path> entries = list_data_folder(folder);
  const bool is_flat = std::ranges::any_of(entries, is_picture);
  for (const Path& entry : entries) {
    if (fs::is_directory(entry)) {
      collect(entry, {.label = as_utf8(entry.filename().native()), .split = split}, 0, listing);
    } else if (is_picture(entry)) {
      listing.files.push_back({entry, "", split});
    } else if (is_flat && !may_hold_labels(entry)) {
      ++listing.skipped[extension_of(entry)];
    }
  }
}

/// Beside a split with class folders, another may keep its pictures together, also in one folder
/// such as "images". A file then labels them, or nothing does.
void label_flat_split(const Path& folder, std::vector<PictureFile>& files) {
  const Split split = split_in_name(folder.filename().native());
  std::set<std::string> own;
  std::set<std::string, decltype(&natural_less)> classes(natural_less);
  std::vector<PictureFile*> members;
  for (PictureFile& file : files) {
    if (file.split == split) {
      members.push_back(&file);
      own.insert(file.label);
    } else if (!file.label.empty() && file.split == Split::train) {
      classes.insert(file.label);
    }
  }
  if (own.size() != 1 || classes.size() < 2 || classes.contains(*own.begin())) return;
  for (PictureFile* file : members) file->label.clear();
  label_from_files(folder, {classes.begin(), classes.end()}, members);
}

}  // namespace

std::string PictureFolder::skipped_note() const {
  std::vector<std::string> counts;
  counts.reserve(skipped.size());
  for (const auto& [extension, count] : skipped)
    counts.push_back(with_commas(count) + " " +
                     (extension.empty() ? "without an extension" : as_utf8(extension)));
  return fmt::format("Files that are no pictures of a known format were left out: {}.",
                     fmt::join(counts, ", "));
}

PictureFolder list_pictures(const Path& folder) {
  std::vector<Path> split_folders = subfolders(list_data_folder(folder));
  const std::size_t others = std::erase_if(
      split_folders, [](const Path& entry) { return !split_named(entry.filename().native()); });
  const bool has_classes = std::ranges::any_of(
      split_folders, [](const Path& entry) { return !subfolders(list_folder(entry)).empty(); });
  PictureFolder listing;
  // A folder "train" of bare pictures, beside "car" and "ship", is a class.
  if (has_classes || (!split_folders.empty() && others == 0)) {
    for (const Path& entry : split_folders)
      collect_classes(entry, split_in_name(entry.filename().native()), listing);
    for (const Path& entry : split_folders) label_flat_split(entry, listing.files);
  } else {
    collect_classes(folder, Split::whole, listing);
  }
  return listing;
}

}  // namespace faultline::data
