#include "data/formats/zip.hpp"

#include <zip.h>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace faultline::data {
namespace {

class EntryStream final : public Stream {
 public:
  EntryStream(std::string name, std::uint64_t size, std::shared_ptr<zip> archive, zip_file_t* file)
      : Stream(std::move(name), size), archive_(std::move(archive)), file_(file, zip_fclose) {}

  std::size_t read_some(void* target, std::size_t size) override {
    const zip_int64_t count = zip_fread(file_.get(), target, size);
    if (count < 0) throw InputError(name(), zip_file_strerror(file_.get()), kCopyAgain);
    return count;
  }

 private:
  std::shared_ptr<zip> archive_;
  std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file_;
};

void expect(bool success) {
  if (!success) throw std::runtime_error("libzip cannot build an archive in memory");
}

}  // namespace

ZipArchive::ZipArchive(const Path& path) : path_(path) {
  require_file(path);
  zip* archive = zip_open(path.c_str(), ZIP_RDONLY, nullptr);
  if (archive == nullptr) throw InputError(path, "truncated, or not a zip archive", kCopyAgain);
  archive_.reset(archive, zip_discard);
}

std::vector<std::string> ZipArchive::names() const {
  std::vector<std::string> names;
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive_.get(), 0); ++i) {
    if (const char* name = zip_get_name(archive_.get(), i, 0)) names.emplace_back(name);
  }
  return names;
}

std::unique_ptr<Stream> ZipArchive::open(const std::string& name) const {
  zip_stat_t status{};
  zip_file_t* file = zip_stat(archive_.get(), name.c_str(), 0, &status) == 0
                         ? zip_fopen(archive_.get(), name.c_str(), 0)
                         : nullptr;
  if (file == nullptr) {
    throw InputError(path_, fmt::format("entry {}: {}", quote(name), zip_strerror(archive_.get())),
                     kCopyAgain);
  }
  const std::uint64_t most = std::filesystem::file_size(path_) * limits::kDeflateRatio;
  return std::make_unique<EntryStream>(fmt::format("{}, entry {}", path_.string(), quote(name)),
                                       std::min(status.size, most), archive_, file);
}

std::string encode_zip(const std::map<std::string, std::string>& entries) {
  constexpr std::time_t kFixedDate = 946'728'000;
  const std::unique_ptr<zip_source_t, decltype(&zip_source_free)> buffer(
      zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free);
  zip* archive = zip_open_from_source(buffer.get(), ZIP_TRUNCATE, nullptr);
  expect(archive != nullptr);
  zip_source_keep(buffer.get());
  for (const auto& [name, bytes] : entries) {
    zip_source_t* source = zip_source_buffer(archive, bytes.data(), bytes.size(), 0);
    const zip_int64_t index = zip_file_add(archive, name.c_str(), source, ZIP_FL_ENC_UTF_8);
    expect(index >= 0);
    zip_set_file_compression(archive, index, ZIP_CM_DEFLATE, 1);
    zip_file_set_mtime(archive, index, kFixedDate, 0);
  }
  zip_stat_t status{};
  expect(zip_close(archive) == 0 && zip_source_stat(buffer.get(), &status) == 0);
  std::string bytes(status.size, '\0');
  expect(zip_source_open(buffer.get()) == 0 &&
         zip_source_read(buffer.get(), bytes.data(), bytes.size()) == std::ssize(bytes));
  zip_source_close(buffer.get());
  return bytes;
}

}  // namespace faultline::data
