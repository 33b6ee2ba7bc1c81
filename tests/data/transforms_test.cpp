#include "data/transforms.hpp"

#include <set>

#include "core/parallel.hpp"
#include "data/sets.hpp"
#include "tests/support.hpp"

namespace faultline::tests {

using Pixels = std::vector<std::uint8_t>;

TEST_SUITE_BEGIN("data");

TEST_CASE("a mirror image keeps its colours and its label") {
  const data::ImageSet set = data::with_mirror_images({{{1, 2, 3}, {1, 2, 3, 4, 5, 6}}, {7}});
  CHECK(set.images.pixels == Pixels{1, 2, 3, 4, 5, 6, 4, 5, 6, 1, 2, 3});
  CHECK(set.labels == std::vector{7, 7});
}

TEST_CASE("poses move pixels as computed by hand") {
  const data::Images image{{3, 3, 1}, {10, 20, 30, 40, 50, 60, 70, 80, 90}};
  const auto in_pose = [&](data::Pose pose) {
    return data::posed(image, std::vector{pose}).pixels;
  };
  CHECK(in_pose({.rotation = 90}) == Pixels{70, 40, 10, 80, 50, 20, 90, 60, 30});
  CHECK(in_pose({.shift_x = 1.0F / 3}) == Pixels{10, 10, 20, 40, 40, 50, 70, 70, 80});
  CHECK(in_pose({.zoom = 1}) == Pixels{30, 35, 40, 45, 50, 55, 60, 65, 70});
}

TEST_CASE("shrinking antialiases, and colour becomes luma") {
  data::Images stripes{{1, 64, 1}, {}};
  for (int x = 0; x < 64; ++x) stripes.pixels.push_back(x % 2 * 200);
  CHECK(data::converted(stripes, {1, 8, 1}).pixels[3] == 100);
  CHECK(data::converted(data::Images{{1, 1, 3}, {100, 200, 50}}, {1, 1, 1}).pixels == Pixels{153});
  CHECK(data::converted(data::Images{{1, 1, 1}, {7}}, {1, 1, 3}).pixels == Pixels{7, 7, 7});
  CHECK(data::fitted({300, 200, 3}, 64) == data::ImageShape{64, 43, 3});
}

TEST_CASE("planar floats lead back to the same pixels") {
  const data::Images images = bars(5, {7, 9, 3}).images;
  const Matrix rows = data::to_planar(images);
  CHECK(rows(1, 63 + 31) * 255 == doctest::Approx(images[1].pixels[3 * 31 + 1]));
  CHECK(data::from_planar(rows, images.shape) == images);
}

TEST_CASE("DiffGAN's augmentation changes about five images in six") {
  const data::Images images = bars(600).images;
  Random random(0);
  const data::Images changed = data::augmented_as_diffgan(images, random);
  int kept = 0;
  for (std::size_t i = 0; i < images.count(); ++i)
    kept += std::ranges::equal(images[i].pixels, changed[i].pixels) ? 1 : 0;
  CHECK(kept == doctest::Approx(100).epsilon(0.25));
}

TEST_CASE("a random stream's forks depend on their names, not on its use") {
  Random used(5);
  used.bits();
  CHECK(used.fork("a").bits() == Random(5).fork("a").bits());
  CHECK(std::set{used.fork("a").bits(), used.fork("b").bits(), used.fork("a", 1).bits(),
                 Random(6).fork("a").bits()}
            .size() == 4);
  const std::vector<std::size_t> chosen = used.choose(50, 20);
  CHECK(std::set(chosen.begin(), chosen.end()).size() == 20);
}

TEST_CASE("an exception leaves a parallel loop") {
  CHECK_THROWS_WITH(parallel_for(100,
                                 [](std::size_t i) {
                                   if (i == 42) throw std::runtime_error("forty-two");
                                 }),
                    "forty-two");
}

TEST_SUITE_END();

}  // namespace faultline::tests
