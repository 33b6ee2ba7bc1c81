#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "data/formats/stream.hpp"

struct zip;

namespace faultline::data {

inline constexpr std::string_view kZipMagic = "PK\x03\x04";

/// Reads entries into memory. Nothing is unpacked, so an entry's name never becomes a path.
class ZipArchive {
 public:
  explicit ZipArchive(const Path& path);
  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] std::unique_ptr<Stream> open(const std::string& name) const;

 private:
  Path path_;
  std::shared_ptr<zip> archive_;
};

/// A zip file of the given entries, by name. Equal entries give equal bytes.
std::string encode_zip(const std::map<std::string, std::string>& entries);

}  // namespace faultline::data
