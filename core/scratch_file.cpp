#include "core/scratch_file.hpp"

#include <unistd.h>

#include <cstdlib>
#include <utility>

#include "core/error.hpp"
#include "core/files.hpp"

namespace faultline {

ScratchFile::ScratchFile(const Path& folder) : folder_(folder), file_(nullptr, std::fclose) {
  std::string name = folder / ".scratch-XXXXXX";
  file_.reset(fdopen(mkstemp(name.data()), "w+"));
  if (!file_) throw write_error(folder);
  unlink(name.c_str());
}

void ScratchFile::append(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size() ||
      std::fflush(file_.get()) != 0)
    throw write_error(folder_);
  size_ += bytes.size();
}

void ScratchFile::read(std::uint64_t offset, std::span<char> bytes) const {
  if (std::cmp_not_equal(
          pread(fileno(file_.get()), bytes.data(), bytes.size(), static_cast<off_t>(offset)),
          bytes.size()))
    throw InputError(folder_, "a temporary file there cannot be read", "Check the disk.");
}

}  // namespace faultline
