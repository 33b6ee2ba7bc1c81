#include "core/files.hpp"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <fstream>
#include <limits>
#include <memory>

#include "core/error.hpp"
#include "core/text.hpp"

namespace faultline {
namespace fs = std::filesystem;
namespace {

std::string last_error() { return std::generic_category().message(errno); }

InputError cannot_write(const Path& path, const std::string& reason) {
  return {path, "cannot be written: " + reason,
          "Choose a folder that you may write to and that has free space."};
}

Path temporary_name(const Path& path) {
  return path.parent_path() / fmt::format(".{}.{}.tmp", path.filename().string(), getpid());
}

Path home_folder() {
  const char* home = std::getenv("HOME");
  return home == nullptr || *home == '\0' ? Path() : fs::weakly_canonical(home);
}

bool lies_in(const Path& path, const Path& folder) {
  const Path inside = path.lexically_relative(folder);
  return !inside.empty() && *inside.begin() != "..";
}

}  // namespace

void require_file(const Path& path) {
  std::error_code error;
  if (!fs::exists(path, error)) throw InputError(path, "no such file", "Check the path.");
  if (!fs::is_regular_file(path, error)) {
    throw InputError(path, "this is not a regular file", "Give the path of the file itself.");
  }
  const std::string start = read_start(path, 64);
  if (start.empty()) throw InputError(path, "the file is empty", kCopyAgain);
  if (start.starts_with("version https://git-lfs")) {
    throw InputError(path, "this is a Git LFS pointer, not the file that it stands for",
                     "In its repository, run:\n  git lfs install\n  git lfs pull");
  }
}

std::string read_start(const Path& path, std::size_t size) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw InputError(path, "cannot be read: " + last_error(), "Check its permissions.");
  std::string bytes(size, '\0');
  file.read(bytes.data(), static_cast<std::streamsize>(size));
  bytes.resize(file.gcount());
  return bytes;
}

std::string read_file(const Path& path, std::uint64_t limit) {
  require_file(path);
  const std::uint64_t size = fs::file_size(path);
  if (size > limit) {
    throw InputError(path,
                     fmt::format("its {} MiB are past the limit of {} MiB for this kind of file",
                                 size >> 20, limit >> 20),
                     "Check that it is the file you meant.");
  }
  return read_start(path, size);
}

InputError write_error(const Path& path) {
  if (errno != ENOSPC && errno != EDQUOT && errno != EFBIG) return cannot_write(path, last_error());
  return {path, "cannot be written: " + last_error(),
          "Free some space. What was saved before is whole, and train, diff, fuzz, gate and "
          "retrain go on from it with --resume."};
}

void replace_file(const Path& path, const std::function<bool(const Path&)>& write) {
  const Path temporary = temporary_name(path);
  const int file = open(temporary.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (file < 0) throw write_error(path);
  const std::shared_ptr<void> clean_up(nullptr, [&](void*) {
    close(file);
    unlink(temporary.c_str());
  });
  if (!write(temporary) || fsync(file) != 0 || rename(temporary.c_str(), path.c_str()) != 0)
    throw write_error(path);
}

void write_file(const Path& path, std::string_view bytes) {
  replace_file(path, [&](const Path& temporary) {
    std::ofstream file(temporary, std::ios::binary);
    return (file << bytes).flush().good();
  });
}

void remove_leftovers(const Path& folder, const std::string& start) {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    const Path numbered = entry.path().stem();
    const std::string suffix = numbered.extension();
    const auto writer = suffix.empty() ? std::nullopt : parse_whole(suffix.substr(1));
    if (entry.path().extension() == ".tmp" && numbered.native().starts_with("." + start) &&
        writer && kill(static_cast<pid_t>(*writer), 0) != 0 && errno == ESRCH)
      fs::remove(entry, ignored);
  }
}

void require_writable(const Path& path) {
  std::error_code error;
  if (fs::is_directory(path, error) || !path.has_filename()) {
    throw InputError(path, "this is a folder", "Give the name of a file to write.");
  }
  if (path.has_parent_path() && !fs::is_directory(path.parent_path(), error)) {
    fs::create_directories(path.parent_path(), error);
    if (error) throw cannot_write(path, error.message());
  }
  const Path temporary = temporary_name(path);
  if (!std::ofstream(temporary)) throw cannot_write(path, last_error());
  fs::remove(temporary);
}

std::vector<Path> list_folder(const Path& folder) {
  std::error_code error;
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    std::string name = entry.path().filename();
    if (!name.starts_with('.') && !name.starts_with("__")) names.push_back(std::move(name));
  }
  if (error) {
    throw InputError(folder, "cannot be listed: " + error.message(), "Check its permissions.");
  }
  std::ranges::sort(names, natural_less);
  std::vector<Path> entries;
  entries.reserve(names.size());
  for (const std::string& name : names) entries.push_back(folder / name);
  return entries;
}

std::vector<Path> list_data_folder(const Path& folder) {
  std::vector<Path> entries = list_folder(folder);
  for (const Path& entry : entries) {
    if (std::error_code error; !fs::exists(entry, error) && fs::is_symlink(entry, error)) {
      throw InputError(entry,
                       fmt::format("it is a link to {}, which is missing",
                                   quote(fs::read_symlink(entry).native())),
                       "Mend the link, or remove it.");
    }
  }
  return entries;
}

Path stored_path(const Path& path, const Path& folder) {
  // A link to the file itself is kept, since its external weights lie beside the link.
  const Path whole = fs::absolute(path);
  const Path full =
      (fs::weakly_canonical(whole.parent_path()) / whole.filename()).lexically_normal();
  const Path start = fs::weakly_canonical(fs::absolute(folder / "."));
  if (const Path home = home_folder(); lies_in(full, home) && !lies_in(start, home))
    return "~" / full.lexically_relative(home);
  const Path relative = full.lexically_relative(start);
  return *relative.begin() == "~" ? "." / relative : relative;
}

Path resolve_stored(const Path& stored, const Path& folder) {
  Path path = stored.native().starts_with("~/") ? home_folder() / stored.native().substr(2)
                                                : folder / stored;
  std::error_code error;
  std::ignore = fs::status(path, error);
  if (error == std::errc::filename_too_long)
    throw InputError(folder, "a file in it names a path that is too long to exist",
                     "Correct that path.");
  return path;
}

Path resolve_beside(const Path& owner, const Path& name) {
  std::error_code error;
  const Path folder = fs::weakly_canonical(fs::absolute(owner).parent_path(), error);
  Path target = fs::weakly_canonical(folder / name, error);
  if (error || !lies_in(target, folder) || name.native().find('\0') != std::string::npos) {
    throw InputError(owner,
                     fmt::format("it names {}, which is outside its folder", quote(name.native())),
                     "Copy the files into one folder, and name them relative to it.");
  }
  return target;
}

std::string last_name(const Path& path) {
  const Path whole = fs::absolute(path / ".").lexically_normal();
  return (whole.has_filename() ? whole : whole.parent_path()).filename();
}

std::string extension_of(const Path& path) {
  const std::string extension = lower(path.extension().string());
  return extension == ".gz" ? lower(path.stem().extension().string()) : extension;
}

std::string sha256(std::span<const std::uint8_t> bytes) {
  std::array<unsigned char, 32> digest{};
  if (EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, EVP_sha256(), nullptr) != 1) {
    throw std::runtime_error("OpenSSL cannot compute SHA-256");
  }
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string sha256_of_text(std::string_view bytes) {
  return sha256({reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()});
}

std::string sha256_of_file(const Path& path) {
  return sha256_of_text(read_file(path, std::numeric_limits<std::uint64_t>::max()));
}

}  // namespace faultline
