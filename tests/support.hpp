#pragma once

#include <doctest/doctest.h>

#include <functional>
#include <string>
#include <vector>

#include "core/files.hpp"
#include "data/array.hpp"
#include "data/images.hpp"

namespace faultline::tests {

/// A path that the build knows, by its key in faultline_tests.ini. It may be empty.
Path located(const std::string& key);

/// Reports the test as skipped.
void skip(const std::string& reason);
/// True when `needed` is absent; the test then returns, and is reported as skipped.
bool lacks(const Path& needed);
bool anything_skipped();

/// A file or folder that all tests share, and none may change. The first to ask for it calls
/// `make`.
Path fixture(const Path& name, const std::function<void(const Path&)>& make);

/// A new empty folder, which is removed when the tests end.
Path scratch();
Path written(const Path& path, const std::string& bytes);
std::string contents(const Path& path);
Path source_file(const std::string& name);

/// The message of the `InputError` that `action` throws, or "(no error)".
std::string error_of(const std::function<void()>& action);

#define CHECK_HAS(text, part)                                              \
  [&](const std::string& whole_text) {                                     \
    CHECK_MESSAGE(whole_text.find(part) != std::string::npos, whole_text); \
  }(text)

/// Soft bars on black, each class at an angle of its own. Colour ones are mostly red.
data::ImageSet bars(std::size_t count, data::ImageShape shape = {12, 16, 1}, int classes = 3,
                    std::uint64_t seed = 0);
/// Each image so many times in a row, with noise of this deviation, as a camera gives frames.
data::ImageSet as_frames(const data::ImageSet& set, int frames, float noise,
                         std::uint64_t seed = 0);
const data::ImageSet& example_images();
Path saved(const data::ImageSet& set, const Path& path);
data::Array npz_entry(const Path& path, const std::string& name);

}  // namespace faultline::tests
