#include "data/row_cache.hpp"

#include <filesystem>
#include <map>
#include <utility>
#include <vector>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/ranks.hpp"
#include "data/formats/hdf5.hpp"

namespace faultline::data {

namespace {

constexpr std::size_t kMostCacheBytes = 64UL << 20U;
constexpr std::size_t kBytesOfAnEntry = 160;
constexpr std::uintmax_t kMostFolderBytes = 1UL << 30U;

void remove_oldest_files(const Path& folder) {
  std::multimap<std::filesystem::file_time_type, Path, std::greater<>> newest_first;
  for (const Path& file : list_folder(folder)) {
    if (file.extension() == ".h5") newest_first.emplace(last_write_time(file), file);
  }
  for (std::uintmax_t bytes = 0; const auto& [time, file] : newest_first) {
    bytes += file_size(file);
    if (bytes > kMostFolderBytes) std::filesystem::remove(file);
  }
}

}  // namespace

RowCache::RowCache(Path file) : file_(std::move(file)) {
  if (std::error_code absent; !exists(file_, absent)) return;
  try {
    const Hdf5Reader reader(file_);
    const std::vector<std::string> keys = reader.read("keys").texts;
    const Matrix rows = reader.read_matrix("rows");
    if (rows.rows() != std::ssize(keys)) return;
    for (Index row = 0; row < rows.rows(); ++row) unused_[keys[row]] = rows.row(row);
  } catch (const InputError&) {
    unused_.clear();  // It is written afresh.
  }
}

RowCache::~RowCache() { save(); }

std::optional<RowVector> RowCache::find(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  used_.insert(unused_.extract(key));
  const auto found = used_.find(key);
  return found == used_.end() ? std::nullopt : std::optional(found->second);
}

void RowCache::add(const std::string& key, RowVector row) {
  const std::scoped_lock lock(mutex_);
  if ((used_.size() + unused_.size()) * (kBytesOfAnEntry + sizeof(float) * row.size()) >=
      kMostCacheBytes) {
    if (unused_.empty()) return;
    unused_.erase(unused_.begin());
  }
  used_[key] = std::move(row);
  has_news_ = true;
}

void RowCache::save() {
  const std::scoped_lock lock(mutex_);
  if (file_.empty() || !std::exchange(has_news_, false) || !ranks::is_first()) return;
  try {
    std::vector<std::string> keys;
    Matrix rows(used_.size() + unused_.size(), used_.begin()->second.size());
    for (const Rows* some : {&used_, &unused_}) {
      for (const auto& [key, row] : *some) {
        if (row.size() != rows.cols()) continue;
        rows.row(std::ssize(keys)) = row;
        keys.push_back(key);
      }
    }
    rows.conservativeResize(std::ssize(keys), Eigen::NoChange);
    Hdf5Writer writer(Packing::quick);
    writer.write("keys", keys);
    writer.write("rows", rows);
    require_writable(file_);
    write_file(file_, writer.bytes());
    remove_oldest_files(file_.parent_path());
  } catch (const std::exception&) {
    file_.clear();
  }
}

}  // namespace faultline::data
