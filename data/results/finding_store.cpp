#include "data/results/finding_store.hpp"

#include <algorithm>
#include <numeric>

#include "data/formats/hdf5.hpp"
#include "data/image_source.hpp"
#include "data/sets.hpp"

namespace faultline::data {
namespace {

constexpr std::size_t kBlockBytes = 4 << 20;

}  // namespace

FindingStore::FindingStore(const Findings& first, Path folder)
    : folder_(std::move(folder)),
      latest_{first.class_names, first.model_names, {first.images.shape, {}}} {
  for (std::size_t row = 0; row < first.records.size(); ++row)
    add(first.images[row], first.records[row]);
}

void FindingStore::add(ImageView image, Finding record) {
  const std::size_t bytes =
      sizeof record + image.pixels.size() + std::span(record.probabilities).size_bytes();
  if (!folder_.empty() && latest_.records.size() * bytes >= kBlockBytes) move_latest_to_disk();
  kinds_[{record.label, record.predictions}].push_back(size());
  seconds_.push_back(record.seconds);
  ++spaces_.at(static_cast<std::size_t>(record.origin.space()));
  latest_.images.append(image);
  latest_.records.push_back(std::move(record));
}

void FindingStore::move_latest_to_disk() {
  if (!disk_) disk_ = {ScratchFile(folder_), ScratchFile(folder_)};
  // The pixels are kept apart, where one image can be read alone.
  const std::string records =
      encode_findings({class_names(), model_names(),
                       Images::blank({1, 1, 1}, latest_.records.size()), latest_.records},
                      Packing::quick);
  const Block block{rows_on_disk(), disk_->records.size(), records.size()};
  disk_->pixels.append(bytes_of(latest_.images));
  disk_->records.append(records);
  blocks_.push_back(block);
  latest_.images.pixels.clear();
  latest_.records.clear();
}

Images FindingStore::image(std::size_t row) const {
  Images image = Images::blank(shape(), 1);
  if (disk_ && row < rows_on_disk()) {
    disk_->pixels.read(row * shape().size(),
                       {reinterpret_cast<char*>(image.pixels.data()), image.pixels.size()});
  } else {
    std::ranges::copy(latest_.images[row - rows_on_disk()].pixels, image.pixels.begin());
  }
  return image;
}

Findings FindingStore::select(std::span<const std::size_t> rows) const {
  Findings some{class_names(), model_names(), {shape(), {}}, std::vector<Finding>(rows.size())};
  for (const std::size_t row : rows) some.images.append(image(row));
  // In the order of the rows, each block is read only once.
  Rows places = all_rows(rows.size());
  std::ranges::sort(places, {}, [&](std::size_t place) { return rows[place]; });
  std::vector<Finding> block;
  std::size_t first = 0;
  for (const std::size_t place : places) {
    const std::size_t row = rows[place];
    if (!disk_ || row >= rows_on_disk()) {
      some.records[place] = latest_.records.at(row - rows_on_disk());
      continue;
    }
    if (row >= first + block.size()) {
      const Block& next = *(std::ranges::upper_bound(blocks_, row, {}, &Block::first) - 1);
      std::string bytes(next.bytes, '\0');
      disk_->records.read(next.offset, bytes);
      block = decode_findings(bytes, "the findings so far").records;
      first = next.first;
    }
    some.records[place] = block.at(row - first);
  }
  return some;
}

Findings FindingStore::slice(std::size_t first, std::size_t most) const {
  Rows rows(std::min(most, size() - first));
  std::iota(rows.begin(), rows.end(), first);
  return select(rows);
}

void FindingStore::save(const Path& path, Packing packing) const {
  if (blocks_.empty()) return save_findings(latest_, path, packing);
  const auto part_at = [&](std::size_t number) {
    if (number == blocks_.size()) return latest_;
    const std::size_t end =
        number + 1 < blocks_.size() ? blocks_[number + 1].first : rows_on_disk();
    return slice(blocks_[number].first, end - blocks_[number].first);
  };
  replace_file(path, [&](const Path& temporary) {
    try {
      Hdf5Writer file(packing, temporary);
      write_findings(file, blocks_.size() + 1, part_at);
      file.flush();
      return true;
    } catch (const std::runtime_error&) {
      return false;
    }
  });
}

}  // namespace faultline::data
