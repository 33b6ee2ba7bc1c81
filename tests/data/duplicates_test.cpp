#include "data/duplicates.hpp"

#include "data/sets.hpp"
#include "tests/support.hpp"

namespace faultline::tests {

TEST_SUITE_BEGIN("data");

TEST_CASE("frames of a picture are one group, and different pictures all but never are") {
  CHECK(data::DuplicateGroups::of(example_images().images).count > 9970);
  CHECK(data::DuplicateGroups::of(data::Images::blank({5, 5, 3}, 700)).count == 1);
  for (const auto& [pictures, frames, noise] :
       {std::tuple(60, 50, 4.0F), {1000, 2, 0.0F}, {300, 5, 12.0F}, {4, 600, 6.0F}}) {
    CAPTURE(pictures);
    const data::ImageSet video =
        as_frames(data::sample_of(example_images(), pictures, Random(1)), frames, noise);
    const auto groups = data::DuplicateGroups::of(video.images);
    CHECK(groups.count == doctest::Approx(pictures).epsilon(0.07));
    CHECK(groups.first_rows().at(1) == frames);
  }
}

TEST_CASE("near duplicates stay on one side of a split") {
  data::ImageSet pictures = data::sample_of(example_images(), 80, Random(1));
  for (int& label : pictures.labels) label %= 2;
  data::ImageSet video = as_frames(pictures, 10, 4);

  const data::ImageSet held = data::hold_out(video, 2, Random(0)).held_out;
  CHECK(data::DuplicateGroups::of(held.images).count <= held.count() / 10);
  const data::ImageSet part = data::split_off(video, 155, Random(0));
  CHECK((part.count() >= 160 && part.count() % 10 == 0 && part.count() + video.count() == 800));
  CHECK(data::DuplicateGroups::of(part.images).count <= part.count() / 10);
}

TEST_CASE("a limit keeps the first rows, unless they miss a class") {
  using Rows = std::vector<std::size_t>;
  CHECK(data::limited_rows(std::vector{0, 0, 0, 1, 1, 1}, 4) == Rows{0, 1, 2, 3});
  CHECK(data::limited_rows(std::vector{0, 0, 0, 1, 1, 2, 2}, 4) == Rows{0, 1, 3, 5});
}

TEST_SUITE_END();

}  // namespace faultline::tests
