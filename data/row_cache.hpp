#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "core/matrix.hpp"
#include "core/path.hpp"

namespace faultline::data {

/// Rows of numbers that are expensive to compute, each under a hash of what it was computed from.
/// It holds up to 64 MiB. Any number of threads may use it. A file that cannot be read or written
/// costs only time, so that is no error.
class RowCache {
 public:
  /// Without a file, it lasts only as long as the process.
  explicit RowCache(Path file = {});
  RowCache(const RowCache&) = delete;
  RowCache& operator=(const RowCache&) = delete;
  ~RowCache();

  std::optional<RowVector> find(const std::string& key);
  /// When it is full, the row takes the place of one that this process has not used, if there is
  /// any.
  void add(const std::string& key, RowVector row);
  /// Also removes the oldest files of its folder, once that holds over 1 GiB.
  void save();

 private:
  using Rows = std::unordered_map<std::string, RowVector>;

  Path file_;
  std::mutex mutex_;
  Rows used_;
  Rows unused_;
  bool has_news_ = false;
};

}  // namespace faultline::data
