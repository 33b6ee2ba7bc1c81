
#include "data/dataset.hpp"
#include "data/formats/npy.hpp"
#include "data/formats/picture.hpp"
#include "data/formats/zip.hpp"
#include "tests/support.hpp"

// Data as people lay it out and describe it.
namespace faultline::tests {
namespace {

using Names = std::vector<std::string>;

void add_picture(const Path& path) { written(path, data::encode_png(bars(1).images)); }

/// Two pictures each of cat, dog and fox, in train/.
Path with_training_pictures() {
  Path folder = scratch();
  for (const char* name :
       {"cat/0.png", "cat/1.png", "dog/0.png", "dog/1.png", "fox/0.png", "fox/1.png"})
    add_picture(folder / "train" / name);
  return folder;
}

}  // namespace

TEST_SUITE_BEGIN("data");

TEST_CASE("a class list gives the same names under a heading, a comment or numbers") {
  const Path images = saved(bars(9), scratch() / "bars.npz");
  const auto names_in = [&](const std::string& text) {
    return data::load_dataset(images, {.class_names = written(scratch() / "names.txt", text)})
        .class_names;
  };
  for (const char* text :
       {"cat\ndog\nfox", "name\ncat\ndog\nfox", "# pets\ncat\n#wild\ndog\nfox\n# end",
        "Our pets\nClass name\ncat\ndog\nfox", "id,name\n0,cat\n1,dog\n2,fox",
        "\"label\";\"index\"\nfox;2\ncat;0\ndog;1"}) {
    CAPTURE(std::string(text));
    CHECK(names_in(text) == Names{"cat", "dog", "fox"});
  }
  CHECK(names_in("name\n#\n#FF0000") == Names{"name", "#", "#FF0000"});
  CHECK_HAS(error_of([&] { names_in("id,name\n1,cat\n2,dog\n3,fox"); }), "line 4");
}

TEST_CASE("a split column is read in its common forms, and what it leaves out is counted") {
  const auto read = [](const std::string& heading, const Names& values) {
    std::string text = "label,p0,p1,p2,p3," + heading + "\n";
    for (const std::string& value : values) text += "1,0,50,100,200," + value + "\n";
    return data::load_dataset(written(scratch() / "table.csv", text));
  };
  for (const auto& [heading, values] : {std::pair("split", Names{"train", "train", "test"}),
                                        {"split", {"0", "0.0", "2"}},
                                        {"Usage", {"Training", "Training", "PublicTest"}},
                                        {"is_valid", {"False", "False", "True"}},
                                        {"is_train", {"1", "1", "0"}},
                                        {"set", {"train", "train", "holdout"}}}) {
    const data::Dataset dataset = read(heading, values);
    CHECK(std::pair(dataset.training().count(), dataset.measuring().count()) ==
          std::pair(2UL, 1UL));
  }
  const data::Dataset odd = read("split", {"train", "extra", "extra", "test"});
  CHECK(odd.splits.size() == 2);
  CHECK_HAS(odd.notes.at(0), "In 2 rows");
  const data::Dataset folds = read("split", {"0", "1", "2", "3"});
  CHECK(folds.measuring().count() == 4);
  CHECK_HAS(folds.notes.at(0), "one split");
}

TEST_CASE("a flat folder of pictures is labelled by a table in it or beside it") {
  for (const auto& [inner, table, text] :
       {std::tuple("val/images", "val/val_annotations.txt", "a.png\tfox\t0\t1\nb c.png\tcat\t1\t2"),
        {"val", "val_labels.csv", ",ImageId,Class\n0,b c,cat\n1,a,fox"},
        {"test", "test/labels.csv", "label,file\nfox,a.png\ncat,b c.png"},
        {"val", "val.txt", "val/a.png 2\nval/b c.png 0"}}) {
    const Path folder = with_training_pictures();
    for (const char* name : {"a.png", "b c.png"}) add_picture(folder / inner / name);
    CHECK(data::load_dataset(folder).unlabelled.size() == 1);
    written(folder / table, text);
    const data::Dataset dataset = data::load_dataset(folder);
    CHECK(dataset.class_names == Names{"cat", "dog", "fox"});
    CHECK(dataset.measuring().labels == std::vector{2, 0});
  }
}

TEST_CASE("files that are left out are counted, and a broken link is an error") {
  const Path folder = with_training_pictures();
  for (const char* name : {"cat/2.jp2", "dog/2.JP2", "dog/3.dcm"})
    written(folder / "train" / name, "x");
  CHECK_HAS(data::load_dataset(folder).notes.at(0), "1 .dcm, 2 .jp2");
  for (const Path& link : {folder / "test", folder / "train/owl"}) {
    std::filesystem::create_directory_symlink("gone", link);
    CHECK_HAS(error_of([&] { data::load_dataset(folder); }), link.native() + ": it is a link to");
    std::filesystem::remove(link);
  }
  add_picture(folder / "train/run/generator.samples.png");
  CHECK_MESSAGE(data::load_dataset(folder).class_count() == 3, "a run is no class");
}

TEST_CASE("pictures past a limit are not decoded") {
  const Path folder = with_training_pictures();
  written(folder / "train/fox/1.png", "damaged");
  CHECK(data::load_dataset(folder, {.limit = 3}).training().labels == std::vector{0, 0, 1, 2});
}

TEST_CASE("deep pixels have one white in all splits, which can be stated") {
  const std::vector<std::uint16_t> bright{0, 1365, 2730, 4095};
  const std::vector<std::uint16_t> dark{0, 0, 0, 819};
  const Path path =
      written(scratch() / "scans.npz",
              data::encode_zip({{"x_train.npy", data::encode_npy({bright.data(), {1, 2, 2}})},
                                {"x_test.npy", data::encode_npy({dark.data(), {1, 2, 2}})}}));
  const data::Dataset dataset = data::load_dataset(path);
  CHECK(dataset.training().images.pixels == std::vector<std::uint8_t>{0, 85, 170, 255});
  CHECK(dataset.measuring().images.pixels[3] == 51);
  CHECK_HAS(dataset.notes.at(0), "4,095 were taken as white");
  CHECK(data::load_dataset(path, {.white = 65535}).training().images.pixels[3] == 16);
}

TEST_SUITE_END();

}  // namespace faultline::tests
