#include "data/formats/stream.hpp"

#include <zlib.h>

#include <algorithm>
#include <array>

#include "core/error.hpp"
#include "core/limits.hpp"

namespace faultline::data {
namespace {

constexpr std::size_t kPiece = std::size_t{1} << 20;

class FileStream final : public Stream {
 public:
  FileStream(const Path& path, std::uint64_t most_bytes)
      : Stream(path, most_bytes), file_(gzopen(path.c_str(), "rbe"), gzclose) {
    if (!file_) throw InputError(path, "cannot be opened", "Check its permissions.");
    gzbuffer(file_.get(), 1 << 17);
  }

  std::size_t read_some(void* target, std::size_t size) override {
    const int count = gzread(file_.get(), target, static_cast<unsigned>(std::min(size, kPiece)));
    int status = Z_OK;
    gzerror(file_.get(), &status);
    if (status == Z_BUF_ERROR) throw InputError(name(), "the gzip data is truncated", kCopyAgain);
    if (count < 0) throw InputError(name(), "the gzip data is corrupt", kCopyAgain);
    return count;
  }

 private:
  std::unique_ptr<gzFile_s, decltype(&gzclose)> file_;
};

class MemoryStream final : public Stream {
 public:
  MemoryStream(std::string name, std::string bytes)
      : Stream(std::move(name), bytes.size()), bytes_(std::move(bytes)) {}

  std::size_t read_some(void* target, std::size_t size) override {
    const std::size_t count = bytes_.copy(static_cast<char*>(target), size, position_);
    position_ += count;
    return count;
  }

 private:
  std::string bytes_;
  std::size_t position_ = 0;
};

}  // namespace

std::vector<std::uint8_t> Stream::read_exactly(std::size_t size) {
  std::vector<std::uint8_t> bytes;
  if (size <= most_bytes_) {
    // Memory is touched only as bytes arrive.
    bytes.reserve(size);
    while (bytes.size() < size) {
      const std::size_t have = bytes.size();
      bytes.resize(std::min(size, have + kPiece));
      bytes.resize(have + read_some(&bytes[have], bytes.size() - have));
      if (bytes.size() == have) break;
    }
  }
  if (bytes.size() < size) {
    throw InputError(name_, fmt::format("truncated: it ends inside a block of {} bytes", size),
                     kCopyAgain);
  }
  return bytes;
}

std::string Stream::read_rest(std::uint64_t limit) {
  std::string bytes;
  std::array<char, 1 << 16> piece{};
  while (const std::size_t count = read_some(piece.data(), piece.size())) {
    if (bytes.size() + count > limit) {
      throw InputError(name_, fmt::format("it is past the limit of {} MiB", limit >> 20),
                       "Check that it is the file you meant.");
    }
    bytes.append(piece.data(), count);
  }
  return bytes;
}

void Stream::finish() {
  char extra = 0;
  if (read_some(&extra, 1) != 0) {
    throw InputError(name_, "it holds more data than its header says", kCopyAgain);
  }
}

std::unique_ptr<Stream> open_stream(const Path& path) {
  require_file(path);
  const std::uint64_t ratio = read_start(path, 2) == "\x1f\x8b" ? limits::kDeflateRatio : 1;
  return std::make_unique<FileStream>(path, std::filesystem::file_size(path) * ratio);
}

std::unique_ptr<Stream> memory_stream(std::string name, std::string bytes) {
  return std::make_unique<MemoryStream>(std::move(name), std::move(bytes));
}

}  // namespace faultline::data
