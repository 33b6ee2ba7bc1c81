#include <fmt/format.h>

#include "core/files.hpp"
#include "core/random.hpp"
#include "data/formats/picture.hpp"
#include "data/image_source.hpp"
#include "data/results/finding_store.hpp"
#include "tests/support.hpp"

namespace faultline::tests {

TEST_SUITE_BEGIN("data");

TEST_CASE("a source decodes a file only when it is asked for, and leaves a damaged one out") {
  const Path folder = scratch();
  data::ImageSet listing{{{80, 80, 3}, {}}};
  for (int row = 0; row < 4; ++row) {
    listing.labels.push_back(row % 2);
    const Path file = listing.files.emplace_back(folder / fmt::format("{}.png", row));
    const data::Images picture{{80, 100, 3}, std::vector<std::uint8_t>(24'000, 50 * row)};
    write_file(file, row == 2 ? "no picture" : data::encode_png(picture));
  }
  const data::ImageSource source(listing, {.skippable_among = 50}, {{20, 20, 3}});
  CHECK(source[3] == data::Images{{20, 20, 3}, std::vector<std::uint8_t>(1200, 150)});
  source.read_originals(data::Rows{1}, [](data::ImageView picture, std::size_t /*place*/) {
    CHECK(picture.shape.area() == 8000);
  });
  CHECK(source.readable(data::all_rows(4)) == data::Rows{0, 1, 3});

  std::filesystem::remove(listing.files[3]);
  CHECK(source[3].pixels[0] == 150);
  std::filesystem::remove(listing.files[0]);
  CHECK_THROWS_WITH(std::ignore = source[0], doctest::Contains("0.png"));
}

TEST_CASE("findings that went to the disk come back whole, and are saved as one file") {
  const Path folder = scratch();
  data::Findings all{{"a", "b"}, {"model"}, {{64, 64, 3}, {}}};
  data::FindingStore store(all, folder);
  Random random(0);
  for (int row = 0; row < 1000; ++row) {
    data::Images image = data::Images::blank(all.images.shape, 1);
    image.pixels[random.below(image.pixels.size())] = 1 + row % 255;
    data::Finding finding{row % 2, 0.9F, {1 - row % 2}, {0.25F, 0.75F}, row, 0.5F};
    // Only some blocks have a latent vector, an edit or a source.
    if (row < 10) finding.origin.latent = {1, 2, 3};
    if (row > 900) finding.origin = {.source_row = row, .source = "a/1.png"};
    if (row > 990) finding.origin.edits[data::Edit::haze] = 30;
    all.images.append(image);
    all.records.push_back(finding);
    store.add(image, finding);
  }
  CHECK(list_folder(folder).empty());
  CHECK((store.slice() == all));
  CHECK((store.select(data::Rows{999, 3, 500}).records ==
         std::vector{all.records[999], all.records[3], all.records[500]}));
  CHECK(store.kinds().at(0).rows.size() == 500);
  store.save(folder / "findings.h5", Packing::small);
  CHECK((data::load_findings(folder / "findings.h5") == all));
}

TEST_CASE("a large JPEG comes reduced, and the same whatever was read before") {
  data::Images grain = data::Images::blank({800, 1200, 3}, 1);
  Random random(0);
  for (std::uint8_t& pixel : grain.pixels) pixel = random.below(256);
  data::ImageSet set{.labels = {0}};
  set.files = {written(scratch() / "a.jpg", data::encode_jpeg(grain, 95))};
  const auto pixels_for = [&](int needed_side, bool reads_first) {
    const data::ImageSource source(set, {}, {{64, 64, 3}});
    if (reads_first) REQUIRE(source.readable(data::Rows{0}).size() == 1);
    std::pair<data::Images, data::Images> both;
    source.read_originals(
        data::Rows{0},
        [&](data::ImageView picture, std::size_t /*place*/) { both.first.append(picture); },
        needed_side);
    both.second = source[0];
    return both;
  };
  for (const auto& [needed_side, height] : {std::pair(0, 800), {32, 100}, {64, 200}, {150, 400}}) {
    CHECK(pixels_for(needed_side, false).first.shape.height == height);
    CHECK(pixels_for(needed_side, false) == pixels_for(needed_side, true));
  }
}

TEST_SUITE_END();

}  // namespace faultline::tests
