#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/files.hpp"

namespace faultline::data {

/// Bytes in order, from a file, an archive or memory.
class Stream {
 public:
  /// `most_bytes` bounds the length from above, so that a false header is refused unread.
  Stream(std::string name, std::uint64_t most_bytes)
      : name_(std::move(name)), most_bytes_(most_bytes) {}
  virtual ~Stream() = default;
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  /// Reads up to `size` bytes, and returns how many: 0 at the end.
  virtual std::size_t read_some(void* target, std::size_t size) = 0;

  /// Throws when the stream ends early.
  std::vector<std::uint8_t> read_exactly(std::size_t size);
  /// Throws when more than `limit` bytes remain.
  std::string read_rest(std::uint64_t limit);
  /// Reads on to the end, where a compressed stream checks its checksum.
  void finish();

  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  std::string name_;
  std::uint64_t most_bytes_;
};

/// Opens a plain or gzip file, whatever its name.
std::unique_ptr<Stream> open_stream(const Path& path);
std::unique_ptr<Stream> memory_stream(std::string name, std::string bytes);

}  // namespace faultline::data
