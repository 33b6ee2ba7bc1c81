#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <span>
#include <string_view>

#include "core/path.hpp"

namespace faultline {

/// A file without a name, for what would else fill the memory. Even a kill leaves nothing of it.
class ScratchFile {
 public:
  explicit ScratchFile(const Path& folder);

  void append(std::string_view bytes);
  /// Several threads may call it.
  void read(std::uint64_t offset, std::span<char> bytes) const;
  [[nodiscard]] std::uint64_t size() const { return size_; }

 private:
  Path folder_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::uint64_t size_ = 0;
};

}  // namespace faultline
