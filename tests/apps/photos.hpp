#pragma once

#include "tests/apps/cli.hpp"

namespace faultline::tests {

inline constexpr std::size_t kPhotosInSplit = 150;

/// Bars in the middle of oblong pictures, whose margins hold a bright bar of another class.
const Path& photo_folder();
/// For the middle of those pictures.
Path photo_model(std::uint64_t seed);
Words photo_diff(const Path& data, const Path& run, const Words& more);

/// With a cache of its own, and no way to the Hub.
Reply isolated(const Words& words, const Path& home,
               const std::string& setting = "HF_HUB_OFFLINE=1");

}  // namespace faultline::tests
