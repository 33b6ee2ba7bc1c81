#pragma once

#include "core/files.hpp"

namespace faultline {

/// Keeps other commands from writing to a result while this one lives. The system frees it when
/// its holder is killed. Where the file system has no locks, a link that names the holder serves.
class Lock {
 public:
  enum class Kind : std::uint8_t { file, folder };

  /// Throws when another holds it. Removes the temporary files that a killed holder left.
  Lock(const Path& result, Kind kind);
  ~Lock();
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;

 private:
  void take_link(const Path& result);

  Path path_;
  Path link_;  ///< Empty unless it is held.
  int descriptor_ = -1;
  bool made_folder_ = false;
};

}  // namespace faultline
