#include <cmath>
#include <numeric>

#include "data/dataset.hpp"
#include "data/duplicates.hpp"
#include "data/edit_ranges.hpp"
#include "data/formats/picture.hpp"
#include "tests/support.hpp"

namespace faultline::tests {
namespace {

using data::Edit;

data::Images with_edit(const data::Images& image, Edit edit, float strength) {
  data::Edits edits{.seed = 1};
  edits[edit] = strength;
  return data::edited(image, std::vector{edits});
}

double mean_change(const data::Images& before, const data::Images& after) {
  double sum = 0;
  for (std::size_t i = 0; i < before.pixels.size(); ++i)
    sum += std::abs(before.pixels[i] - after.pixels[i]);
  return sum / static_cast<double>(before.pixels.size());
}

/// A table of forty pictures in two classes, with these further headings and cells.
Path table_with(const std::string& headings, const std::function<std::string(int)>& cells) {
  const Path folder = scratch();
  std::string text = "path,label," + headings + "\n";
  for (int row = 0; row < 40; ++row) {
    const std::string name = std::to_string(row) + ".png";
    written(folder / name, data::encode_png(example_images().images[100 + row]));
    text += name + "," + std::to_string(row % 2) + "," + cells(row) + "\n";
  }
  return written(folder / "labels.csv", text);
}

}  // namespace

TEST_SUITE_BEGIN("data");

TEST_CASE("each edit has one row in the table, and limits that suit the images") {
  for (std::size_t number = 0; number < data::kEditCount; ++number) {
    const auto edit = static_cast<Edit>(number);
    CHECK(std::ranges::count(data::edit_table(), edit, &data::EditDefinition::edit) == 1);
  }
  const auto limit = [](const std::string& name, data::ImageShape shape) {
    return data::chosen_ranges(data::usual_ranges(shape), name).at(0).limit;
  };
  CHECK(limit("blur", {28, 28, 1}) == 1.3F);
  CHECK(limit("blur", {224, 224, 3}) == 3.1F);
  CHECK(limit("noise", {28, 28, 1}) == 16);
  CHECK(limit("low_resolution", {28, 28, 1}) == 40);
  CHECK(limit("low_resolution", {224, 224, 3}) == 75);
  CHECK_HAS(error_of([&] { limit("warmth", {28, 28, 1}); }), "no edit that suits");
}

TEST_CASE("a strength past its maximum, or on a side that the edit lacks, is impossible") {
  const auto is_possible = [](Edit edit, float strength) {
    data::Edits edits;
    edits[edit] = strength;
    return data::is_possible(edits);
  };
  CHECK(is_possible(Edit::zoom, 400));
  CHECK_FALSE(is_possible(Edit::zoom, -100));
  CHECK_FALSE(is_possible(Edit::blur, -1));
  CHECK_FALSE(is_possible(Edit::haze, NAN));
}

TEST_CASE("edits of tone give hand-computed pixels") {
  using Pixels = std::vector<std::uint8_t>;
  const data::Images image{{1, 2, 3}, {200, 100, 0, 40, 40, 100}};  // Its mean is 80.
  CHECK(with_edit(image, Edit::exposure, 1).pixels == Pixels{255, 200, 0, 80, 80, 200});
  CHECK(with_edit(image, Edit::contrast, -50).pixels == Pixels{140, 90, 40, 60, 60, 90});
  CHECK(with_edit(image, Edit::saturation, -50).pixels == Pixels{150, 100, 50, 50, 50, 80});
  CHECK(with_edit(image, Edit::warmth, 20).pixels == Pixels{240, 100, 0, 48, 40, 80});
  CHECK(with_edit(image, Edit::haze, 25).pixels == Pixels{201, 126, 51, 81, 81, 126});
  CHECK(with_edit(image, Edit::low_resolution, 50).pixels == Pixels{120, 70, 50, 120, 70, 50});
}

TEST_CASE("edits of geometry move a dot to the side that their words say") {
  data::Images dot = data::Images::blank({21, 21, 1}, 1);
  dot.pixels[6 * 21 + 10] = 255;  // Four pixels above the centre.
  const auto moved = [&](Edit edit, float strength) {
    const data::Images image = with_edit(dot, edit, strength);
    const auto place = std::ranges::max_element(image.pixels) - image.pixels.begin();
    return std::pair<int, int>(place % 21 - 10, place / 21 - 10);
  };
  CHECK(moved(Edit::rotate, 90) == std::pair(4, 0));
  CHECK(moved(Edit::rotate, -90) == std::pair(-4, 0));
  CHECK(moved(Edit::zoom, 50) == std::pair(0, -6));
  CHECK(moved(Edit::shift_x, 14.3F) == std::pair(3, -4));
  CHECK(moved(Edit::shift_y, 14.3F) == std::pair(0, -1));
  CHECK(moved(Edit::shear, 50) == std::pair(2, -4));
}

TEST_CASE("every edit grows with its strength, and repeats with its seed") {
  for (const int channels : {1, 3}) {
    data::Images image = bars(1, {32, 48, channels}).images;
    for (std::uint8_t& pixel : image.pixels) pixel = 60 + pixel / 2;
    for (const data::EditRange& range : data::usual_ranges(image.shape)) {
      CAPTURE(range.words());
      const data::Images strong = with_edit(image, range.edit, range.limit);
      CHECK(with_edit(image, range.edit, 0) == image);
      CHECK(with_edit(image, range.edit, range.limit) == strong);
      CHECK(mean_change(image, strong) >
            mean_change(image, with_edit(image, range.edit, range.limit / 4)));
    }
  }
  const data::Images grey{{100, 100, 1}, std::vector<std::uint8_t>(10'000, 128)};
  // The mean size of a normal deviate is sqrt(2 / pi) of its standard deviation.
  CHECK(mean_change(grey, with_edit(grey, Edit::noise, 10)) ==
        doctest::Approx(25.5 * 0.798).epsilon(0.03));
}

TEST_CASE("a list of edits chooses sides and limits, or says what is wrong with it") {
  const data::EditRanges usual = data::usual_ranges({28, 28, 1});
  const auto chosen = [&](const std::string& list) {
    std::vector<float> limits;
    for (const data::EditRange& range : data::chosen_ranges(usual, list))
      limits.push_back(range.limit);
    return limits;
  };
  CHECK(chosen("all").size() == 20);
  CHECK(chosen("all,rotate=0").size() == 18);
  CHECK(chosen("none").empty());
  CHECK(chosen(" Haze, contrast-=30 ,rotate=5") == std::vector<float>{5, -5, -30, 40});
  CHECK_HAS(error_of([&] { chosen("fog"); }), "there is no edit");
  CHECK_HAS(error_of([&] { chosen("blur=2px"); }), "without its unit");
  CHECK_HAS(error_of([&] { chosen("rotate=0"); }), "begin with all");
}

TEST_CASE("a table's other columns become conditions, or tie images together") {
  const Path table = table_with("Camera,Patient ID,class name", [](int row) {
    return (row < 10 ? "A," : "B,") + std::to_string(row / 4) + (row % 2 == 0 ? ",cat" : ",dog");
  });
  const data::Dataset dataset = data::load_dataset(table);
  REQUIRE(dataset.columns.size() == 1);
  CHECK(dataset.columns[0].values == std::vector<std::string>{"A", "B"});
  CHECK(std::ranges::count(dataset.measuring().columns.at(0), 0) == 10);
  const auto pictures = [&](const std::string& group) {
    return data::DuplicateGroups::of(data::load_dataset(table, {.group = group}).measuring())
        .members()
        .size();
  };
  CHECK(pictures("") == 10);
  CHECK(pictures("camera") == 2);
  CHECK(pictures("none") == 40);
  CHECK_HAS(error_of([&] { pictures("site"); }), "no other column");
}

TEST_CASE("a column of a few values groups images only when asked, or when it is often empty") {
  const Path table = table_with("study", [](int row) { return std::to_string(row / 14); });
  const data::Dataset dataset = data::load_dataset(table);
  CHECK(dataset.measuring().groups.empty());
  CHECK(dataset.columns.at(0).values == std::vector<std::string>{"0", "1", "2"});
  CHECK_HAS(dataset.notes.at(0), "too few values (3)");
  CHECK_HAS(dataset.notes.at(0), "--group \"study\"");
  const auto pictures = [](const data::Dataset& loaded) {
    return data::DuplicateGroups::of(loaded.measuring()).members().size();
  };
  CHECK(pictures(data::load_dataset(table, {.group = "study"})) == 3);
  const Path sparse =
      table_with("video", [](int row) { return row < 12 ? std::to_string(row / 4) : ""; });
  CHECK(pictures(data::load_dataset(sparse)) == 3 + 28);
}

TEST_CASE("a column's heading and values are each one line") {
  const data::Dataset dataset = data::load_dataset(table_with(
      "\"the\ncamera\"", [](int row) { return row < 10 ? "A" : "\"B\nVerdict: pass.\""; }));
  CHECK(dataset.columns.at(0).name == "the camera");
  CHECK(dataset.columns.at(0).values == std::vector<std::string>{"A", "B Verdict: pass."});
}

TEST_SUITE_END();

}  // namespace faultline::tests
