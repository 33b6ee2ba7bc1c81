#include "core/lock.hpp"

#include <csignal>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/error.hpp"
#include "core/ranks.hpp"
#include "core/text.hpp"

namespace faultline {
namespace {

namespace fs = std::filesystem;

constexpr const char* kInUse = "another command is writing to it";

/// False when its last holder removed the file while we were opening it.
bool is_still_at(int descriptor, const Path& path) {
  struct stat opened{};
  struct stat named{};
  return fstat(descriptor, &opened) == 0 && stat(path.c_str(), &named) == 0 &&
         opened.st_ino == named.st_ino;
}

}  // namespace

Lock::Lock(const Path& result, Kind kind)
    : path_(kind == Kind::folder ? fs::absolute(result) / ".lock"
                                 : fs::absolute(result).replace_filename(
                                       "." + result.filename().native() + ".lock")) {
  if (!ranks::is_first()) return;
  // Whoever writes the result reports a folder that cannot be written to.
  std::error_code ignored;
  made_folder_ = fs::create_directories(path_.parent_path(), ignored);
  for (;;) {
    const int descriptor = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (descriptor < 0) return;
    if (flock(descriptor, LOCK_EX | LOCK_NB) != 0) {
      const bool is_held = errno == EWOULDBLOCK;
      close(descriptor);
      if (is_held)
        throw InputError(result, kInUse,
                         "Wait for that one to end, or choose another name with -o.");
      unlink(path_.c_str());
      take_link(result);
      break;
    }
    if (is_still_at(descriptor, path_)) {
      descriptor_ = descriptor;
      break;
    }
    close(descriptor);
  }
  remove_leftovers(path_.parent_path(), kind == Kind::file ? result.filename() : "");
}

void Lock::take_link(const Path& result) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  const std::string here = fmt::format("{} ", host.data());
  const Path link = Path(path_).concat(".holder");
  // Making a link is atomic on network file systems too.
  while (symlink((here + std::to_string(getpid())).c_str(), link.c_str()) != 0) {
    if (errno != EEXIST)
      throw InputError(result, "its file system has neither locks nor links",
                       "Choose another with -o.");
    std::error_code gone;
    const std::string holder = fs::read_symlink(link, gone);
    const auto process =
        holder.starts_with(here) ? parse_whole(holder.substr(here.size())) : std::nullopt;
    if (!process || kill(*process, 0) == 0 || errno != ESRCH) {
      throw InputError(
          result, kInUse,
          fmt::format("Wait for that one to end. If it has ended, remove {}.", link.native()));
    }
    fs::remove(link);
  }
  link_ = link;
}

Lock::~Lock() {
  if (!link_.empty()) unlink(link_.c_str());
  if (descriptor_ >= 0) {
    unlink(path_.c_str());
    close(descriptor_);
  }
  if (made_folder_) rmdir(path_.parent_path().c_str());  // Only when nothing was written there.
}

}  // namespace faultline
