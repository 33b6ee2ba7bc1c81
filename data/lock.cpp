#include "data/lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "data/error.hpp"
#include "data/ranks.hpp"

namespace faultline::data {
namespace {

namespace fs = std::filesystem;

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
    if (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      close(descriptor);
      throw InputError(result, "another command is writing to it",
                       "Wait for that one to end, or choose another name with -o.");
    }
    if (is_still_at(descriptor, path_)) {
      descriptor_ = descriptor;
      break;
    }
    close(descriptor);
  }
  remove_leftovers(path_.parent_path(), kind == Kind::file ? result.filename() : "");
}

Lock::~Lock() {
  if (descriptor_ < 0) return;
  unlink(path_.c_str());
  close(descriptor_);
  if (made_folder_) rmdir(path_.parent_path().c_str());  // Only when nothing was written there.
}

}  // namespace faultline::data
