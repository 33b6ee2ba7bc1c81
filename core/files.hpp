#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.hpp"
#include "core/path.hpp"

namespace faultline {

/// Compressing is most of the time that a write takes, so checkpoints and messages go without.
enum class Packing : std::uint8_t { small, quick };

/// Throws unless `path` is a regular file with something in it other than a Git LFS pointer.
void require_file(const Path& path);

/// The whole file. Throws when it is longer than `limit`.
std::string read_file(const Path& path, std::uint64_t limit);
/// The file's first bytes, or fewer when it is short.
std::string read_start(const Path& path, std::size_t size);

/// Writes under a temporary name, syncs and renames, so that `path` is never half written.
void write_file(const Path& path, std::string_view bytes);

/// Likewise for a file that `write` makes under the name that it is given. It returns false where
/// a call of the system failed.
void replace_file(const Path& path, const std::function<bool(const Path&)>& write);

/// For a write that has just failed, by `errno`.
InputError write_error(const Path& path);

/// Removes the temporary files that killed processes left in a folder, for names that start so.
void remove_leftovers(const Path& folder, const std::string& start);

/// Creates the folder of `path`, and throws unless a file can be written there.
void require_writable(const Path& path);

/// The visible entries of a folder, in natural order.
std::vector<Path> list_folder(const Path& folder);

/// The same, but throws at a link that leads nowhere, which may stand for a split or a class.
std::vector<Path> list_data_folder(const Path& folder);

/// How a file that we write into `folder` names `path`: from that folder, so that the two can move
/// together. Where that would spell out the home folder, it begins with `~` instead.
Path stored_path(const Path& path, const Path& folder);
/// The reverse.
Path resolve_stored(const Path& stored, const Path& folder);

/// The file that `owner` names as `name`. Throws when it lies outside the folder of `owner`.
Path resolve_beside(const Path& owner, const Path& name);

/// The name of a file or a folder, also when its path ends in a slash or a dot.
std::string last_name(const Path& path);

/// In lower case with its dot, and looking through a final `.gz`.
std::string extension_of(const Path& path);

/// SHA-256 in hexadecimal.
std::string sha256(std::span<const std::uint8_t> bytes);
std::string sha256_of_text(std::string_view bytes);
std::string sha256_of_file(const Path& path);

}  // namespace faultline
