#include "data/resize.hpp"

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
}

TEST_CASE("ImageNet's ids have places and names" * doctest::test_suite("data")) {
  CHECK(data::imagenet_class("n01440764") == 0);
  CHECK(data::imagenet_class("n15075141") == 999);
  CHECK_FALSE(data::imagenet_class("tench"));
  CHECK(data::readable_names({"n03445777", "cat"}) == std::vector<std::string>{"golf ball", "cat"});
}

}  // namespace faultline::tests
