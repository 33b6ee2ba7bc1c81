#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/dataset.hpp"
#include "data/formats/picture.hpp"
#include "data/resize.hpp"

namespace faultline::data {

/// Decodes picture files on all cores, and leaves out the few that are damaged.
class PictureReader {
 public:
  /// Of a data set with so many files, one in fifty may be left out. Past that, reading throws.
  PictureReader(std::size_t files, bool ignores_exif)
      : turning{ignores_exif}, most_skipped_(files / 50) {}
  explicit PictureReader(const Dataset& dataset)
      : PictureReader(dataset.skippable_among, dataset.ignores_exif) {}

  /// Calls `use(row, picture)` from several threads, and returns the rows that were read, in order.
  /// A large JPEG may come smaller, but with twice the `needed` side, if that is given.
  std::vector<std::size_t> read(std::span<const std::string> files,
                                const std::function<void(std::size_t, Images)>& use,
                                std::optional<int> needed = {});
  /// Adds the pictures to `images`, and returns their rows likewise.
  std::vector<std::size_t> append_framed(std::span<const std::string> files, const Framing& framing,
                                         Images& images);

  /// Names the files that were left out. Empty when there are none.
  [[nodiscard]] std::string skipped_note() const;

  /// For pictures of 16 bits. By default they are refused, since white is not known.
  std::function<int(int brightest)> white_for;
  Turning turning;

 private:
  std::size_t most_skipped_;
  std::mutex mutex_;
  std::map<std::string, std::string> skipped_;  ///< The error of each file.
};

/// The side that a picture needs for it. 0 without antialiasing, where every pixel of the file
/// counts.
int needed_side(const Framing& framing);

/// A file's folder and name, such as "cat/7.jpg".
std::string short_name(const std::string& file);

/// What tells a real image from the others of its class: its pixels, or for a file that is read as
/// needed, its name and length.
std::uint32_t identity_checksum(const ImageSet& set, std::size_t row, bool by_file);

}  // namespace faultline::data
