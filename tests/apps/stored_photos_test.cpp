// Files that commit 25315fd wrote about photographs open whole.
#include <doctest/doctest.h>

#include <set>

#include "data/formats/npy.hpp"
#include "data/formats/picture.hpp"
#include "data/resize.hpp"
#include "engine/runs/run_folder.hpp"
#include "search/weaknesses/stored_images.hpp"
#include "tests/apps/cli.hpp"
#include "tests/fixtures.hpp"
#include "tests/support.hpp"

namespace faultline::tests {
namespace {

Path stored_photos() { return source_file("tests/stored/v1/photos"); }

}  // namespace

TEST_SUITE_BEGIN("apps");

TEST_CASE("a stored run and a stored gate on photographs give their findings and figures again") {
  for (const char* name : {"run", "gate"}) {
    INFO(name);
    const RunFolder folder = RunFolder::existing(stored_photos() / name);
    const Json stored = summary_in(folder.path);
    const data::Findings findings = data::load_findings(folder.findings());
    REQUIRE(!findings.records.empty());
    CHECK(findings.records.size() == stored["findings"]);
    for (std::size_t row = 0; row < findings.records.size(); ++row) {
      const data::Origin& origin = findings.records[row].origin;
      if (origin.source.empty()) continue;
      const data::Images source = data::resized(
          data::decode_picture(contents(stored_photos() / "data/val" / origin.source), ""),
          findings.images.shape, {});
      CHECK(data::edited(source, std::array{origin.edits}) ==
            data::select(findings.images, std::array{row}));
    }
    CHECK(faultline({"replay", folder.path}).status == 0);

    const Json again = faultline({"replay", folder.path, stored_photos() / "new.ini", "--json"})
                           .json()["models"][0]["weaknesses"];
    REQUIRE(!again.empty());
    REQUIRE(again.size() == stored["weaknesses"].size());
    for (std::size_t place = 0; place < again.size(); ++place) {
      for (const char* key : {"images", "accuracy"})
        CHECK(again[place][key] == stored["weaknesses"][place][key]);
    }
  }
}

TEST_CASE("in a stored findings file of version 2, a source's row is that of its split") {
  const data::Findings findings = data::load_findings(source_file("tests/stored/v2/findings.h5"));
  const data::ImageSet split =
      data::load_dataset(stored_photos() / "data", {.lists_photos = true}).measuring();
  REQUIRE(!findings.records.empty());
  for (const data::Finding& finding : findings.records) {
    CHECK(split.files.at(finding.origin.source_row).ends_with(finding.origin.source));
    CHECK(split.labels.at(finding.origin.source_row) == finding.label);
  }
}

TEST_CASE(
    "a stored weakness of version 2 has several edits of each picture, which are made again") {
  const data::WeaknessImages stored =
      data::load_weakness_images(source_file("tests/stored/v2/weaknesses.h5"), 1, 3).at(0);
  CHECK(stored.checksums.size() ==
        4 * std::set(stored.checksums.begin(), stored.checksums.end()).size());
  const data::Dataset dataset =
      data::load_dataset(stored_photos() / "data", {.lists_photos = true});
  const data::ImageSet again = search::StoredImages(stored, dataset).pixels();
  REQUIRE(again.count() == stored.labels.size());
  CHECK(data::select(again.images, data::Rows(stored.shown_rows.begin(),
                                              stored.shown_rows.end())) == stored.shown);
}

TEST_CASE("a stored selector on photographs gives the answers that it gave") {
  const Path made = scratch() / "selector.npy";
  succeeded(
      {"predict", stored_photos() / "selector.h5", "--data", stored_photos() / "data", "-o", made});
  const auto values = [](const Path& file) {
    return data::read_npy(*data::open_stream(file)).floats();
  };
  CHECK(std::ranges::equal(values(made), values(stored_photos() / "selector.npy"),
                           [](float a, float b) { return std::abs(a - b) < 1e-4F; }));
}

TEST_SUITE_END();

}  // namespace faultline::tests
