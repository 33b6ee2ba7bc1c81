#pragma once

#include <memory>
#include <string>
#include <vector>

#include "data/formats/stream.hpp"

namespace faultline::data {

struct IniEntry {
  std::string section;  ///< In lower case; empty before the first section.
  std::string key;      ///< In lower case.
  std::string value;
  std::string place;  ///< The file and line, for messages.
};

/// Reads `key = value` lines. A comment starts with `#` or `;`, or with ` #` after a value. Lines
/// without `=` above the first entry are a title. A repeated key is an error.
std::vector<IniEntry> read_ini(std::unique_ptr<Stream> stream);

/// `value`, quoted where `read_ini` would otherwise read something else.
std::string ini_value(const std::string& value);

}  // namespace faultline::data
