#include "data/resize.hpp"

#include <fmt/format.h>

#include <numeric>

#include "data/imagenet.hpp"
#include "tests/support.hpp"

namespace faultline::tests {

TEST_CASE("resizing and cropping give Pillow's bytes, and PyTorch's without antialiasing" *
          doctest::test_suite("references")) {
  const Path file = located("references") / "pictures/resized.npz";
  if (lacks(file)) return;
  const data::Images picture{{53, 71, 3}, npz_entry(file, "picture").bytes};
  const auto greatest_gap = [&](const std::string& name, data::ImageShape shape,
                                const data::Resizing& how) {
    const std::vector<std::uint8_t> ours = data::resized(picture, shape, how).pixels;
    const std::vector<std::uint8_t> theirs = npz_entry(file, name).bytes;
    REQUIRE(ours.size() == theirs.size());
    int gap = 0;
    for (std::size_t at = 0; at < ours.size(); ++at)
      gap = std::max(gap, std::abs(ours[at] - theirs[at]));
    return gap;
  };
  for (const data::Filter filter : {data::Filter::nearest, data::Filter::bilinear,
                                    data::Filter::bicubic, data::Filter::lanczos}) {
    const std::string name(data::kFilterNames.at(static_cast<std::size_t>(filter)));
    CAPTURE(name);
    CHECK(greatest_gap(name + "_round", {20, 20, 3}, {{23, 23}, true, filter}) == 0);
    CHECK(greatest_gap(name + "_floor", {20, 20, 3}, {{23, 23}, true, filter, true, true}) == 0);
    CHECK(greatest_gap(name + "_larger", {80, 90, 3}, {.filter = filter}) == 0);
  }
  CHECK(greatest_gap("bilinear_aliased", {20, 20, 3}, {.antialias = false}) <= 1);
  CHECK(greatest_gap("bicubic_aliased", {20, 20, 3},
                     {.filter = data::Filter::bicubic, .antialias = false}) <= 1);

  // At these sizes, many positions lie on the border of two pixels.
  for (const int side : {256, 640}) {
    data::Images ramp = data::Images::blank({1, side, 1}, 1);
    std::iota(ramp.pixels.begin(), ramp.pixels.end(), std::uint8_t{0});
    const auto theirs = npz_entry(file, "nearest_of_" + std::to_string(side)).bytes;
    CHECK(data::resized(ramp, {1, 224, 1}, {{.filter = data::Filter::nearest}}).pixels == theirs);
    CHECK(data::resized(ramp, {1, 200, 1}, {{{1, 224}, false, data::Filter::nearest}}).pixels ==
          std::vector(theirs.begin() + 12, theirs.end() - 12));
  }
}

// tests/reference/make_opencv.py saves this file.
TEST_CASE("resizing without antialiasing is OpenCV's, and exactly so for the nearest pixel" *
          doctest::test_suite("data")) {
  const Path file = source_file("tests/stored/opencv.npz");
  const data::Images picture{{18, 28, 3}, npz_entry(file, "picture").bytes};
  for (const data::Filter filter : {data::Filter::nearest, data::Filter::bilinear,
                                    data::Filter::bicubic, data::Filter::lanczos}) {
    for (const data::ImageShape shape : {data::ImageShape{14, 10, 3}, {21, 34, 3}}) {
      const std::string name = fmt::format(
          "{}_{}", data::kFilterNames.at(static_cast<std::size_t>(filter)), shape.height);
      CAPTURE(name);
      const int allowed = filter == data::Filter::nearest ? 0 : 1;
      CHECK(std::ranges::equal(
          data::resized(picture, shape, {{.filter = filter, .antialias = false}}).pixels,
          npz_entry(file, name).bytes, [&](int a, int b) { return std::abs(a - b) <= allowed; }));
    }
  }
}

TEST_CASE("ImageNet's ids have places and names" * doctest::test_suite("data")) {
  CHECK(data::imagenet_class("n01440764") == 0);
  CHECK(data::imagenet_class("n15075141") == 999);
  CHECK_FALSE(data::imagenet_class("tench"));
  CHECK(data::readable_names({"n03445777", "cat"}) == std::vector<std::string>{"golf ball", "cat"});
}

}  // namespace faultline::tests
