#pragma once

#include <filesystem>

namespace faultline {

using Path = std::filesystem::path;

}  // namespace faultline
