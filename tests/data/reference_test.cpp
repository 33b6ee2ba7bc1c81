#include <algorithm>
#include <cmath>

#include "data/dataset.hpp"
#include "tests/support.hpp"

// tests/reference/make_data.py saves these files.
namespace faultline::tests {
namespace {

Path made(const std::string& name) { return located("references") / "data" / name; }

}  // namespace

TEST_SUITE_BEGIN("references");

TEST_CASE("a data set loads the same however NumPy, h5py or Pillow saved it") {
  if (lacks(made("grey"))) return;
  for (const std::string kind : {"grey", "colour"}) {
    const data::Array pixels = npz_entry(made(kind + ".npz"), "x");
    const std::vector<Path> variants = list_folder(made(kind));
    CHECK(variants.size() >= 30);
    for (const Path& variant : variants) {
      CAPTURE(variant);
      const data::Dataset dataset = data::load_dataset(variant);
      CHECK(dataset.shape() == data::ImageShape{10, 10, kind == "grey" ? 1 : 3});
      CHECK(dataset.measuring().images.pixels == pixels.bytes);
      CHECK(dataset.measuring().labels == npz_entry(made(kind + ".npz"), "y").integers());
      CHECK((dataset.class_names == data::numbered_classes(3) ||
             dataset.class_names == std::vector<std::string>{"cat", "dog", "émeu"}));
    }
  }
  CHECK(data::load_dataset(made("grey/keras_style.npz")).training().count() == 3);
  CHECK(data::load_dataset(made("grey/splits")).training().images !=
        data::load_dataset(made("grey.npz")).training().images);
}

TEST_CASE("JPEG photos of mixed sizes and turns come out as Pillow has them") {
  if (lacks(made("photos"))) return;
  const data::Dataset dataset = data::load_dataset(made("photos"));
  const std::vector<std::uint8_t> expected = npz_entry(made("photos.npz"), "x").bytes;
  REQUIRE(dataset.shape() == data::ImageShape{40, 24, 3});
  CHECK(std::ranges::equal(dataset.training().images.pixels, expected,
                           [](int a, int b) { return std::abs(a - b) <= 2; }));
  REQUIRE(dataset.notes.size() == 2);
  CHECK_HAS(dataset.notes[0], "turned as their EXIF tags say");
  CHECK(dataset.notes[1] == "3 of 12 pictures were scaled to 40x24.");
}

TEST_CASE("CIFAR's binary batches load with their splits and names") {
  if (lacks(made("cifar"))) return;
  const data::Dataset dataset = data::load_dataset(made("cifar"));
  CHECK(dataset.measuring().images.pixels == npz_entry(made("cifar.npz"), "x").bytes);
  CHECK(dataset.training().labels == std::vector{0, 0, 0, 0, 1});
  CHECK(dataset.class_names.at(1) == "dog");
}

TEST_CASE("unsafe or ambiguous data is refused with its cause") {
  if (lacks(made("refused"))) return;
  for (const auto& [name, cause] : {std::pair("pickled.npz", "pickled Python objects"),
                                    {"standardised.npz", "black and white are unknown"},
                                    {"short_labels.npz", "do not match 12 images"},
                                    {"odd_rows.npz", "--shape"},
                                    {"linked.h5", "links are never followed"},
                                    {"external.h5", "kept in other files"},
                                    {"huge.h5", "limit"}}) {
    const std::string message =
        error_of([path = made("refused") / name] { data::load_dataset(path); });
    CHECK_HAS(message, name);
    CHECK_HAS(message, cause);
  }
  CHECK(
      data::load_dataset(made("refused/odd_rows.npz"), {.flat_shape = data::ImageShape{20, 30, 1}})
          .shape()
          .width == 30);
}

TEST_SUITE_END();

}  // namespace faultline::tests
