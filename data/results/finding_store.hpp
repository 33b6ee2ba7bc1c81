#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/scratch_file.hpp"
#include "data/results/findings.hpp"

namespace faultline::data {

/// A growing list of findings. The latest are in memory and the others on the disk, so a finding
/// costs the memory a dozen bytes.
class FindingStore {
 public:
  /// It begins with these. Without a `folder` for its temporary files, all stay in memory.
  explicit FindingStore(const Findings& first, Path folder = {});

  void add(ImageView image, Finding record);

  [[nodiscard]] std::size_t size() const { return seconds_.size(); }
  [[nodiscard]] std::size_t pixel_bytes() const { return size() * shape().size(); }
  [[nodiscard]] ImageShape shape() const { return latest_.images.shape; }
  [[nodiscard]] const std::vector<std::string>& class_names() const { return latest_.class_names; }
  [[nodiscard]] const std::vector<std::string>& model_names() const { return latest_.model_names; }
  /// The commonest first.
  [[nodiscard]] std::vector<Kind> kinds() const { return commonest_first(kinds_); }
  /// When each was found.
  [[nodiscard]] const std::vector<float>& seconds() const { return seconds_; }
  [[nodiscard]] std::int64_t count_in(Space space) const {
    return spaces_.at(static_cast<std::size_t>(space));
  }

  /// Several threads may call it.
  [[nodiscard]] Images image(std::size_t row) const;
  /// In the order of the `rows`.
  [[nodiscard]] Findings select(std::span<const std::size_t> rows) const;
  /// Those from row `first` on, or at most so many of them.
  [[nodiscard]] Findings slice(std::size_t first = 0, std::size_t most = SIZE_MAX) const;

  void save(const Path& path, Packing packing) const;

 private:
  /// Records that went to the disk together.
  struct Block {
    std::size_t first = 0;
    std::uint64_t offset = 0;
    std::size_t bytes = 0;
  };
  struct Disk {
    ScratchFile pixels;
    ScratchFile records;
  };

  void move_latest_to_disk();
  [[nodiscard]] std::size_t rows_on_disk() const { return size() - latest_.records.size(); }

  Path folder_;
  Findings latest_;
  std::optional<Disk> disk_;
  std::vector<Block> blocks_;
  RowsByKind kinds_;
  std::vector<float> seconds_;
  std::array<std::int64_t, kSpaceNames.size()> spaces_{};
};

}  // namespace faultline::data
