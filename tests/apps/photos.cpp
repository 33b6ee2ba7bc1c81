#include "tests/apps/photos.hpp"

#include "data/formats/picture.hpp"
#include "data/transforms.hpp"
#include "oracle/graph/onnx_writer.hpp"
#include "tests/fixtures.hpp"
#include "tests/support.hpp"

namespace faultline::tests {

const Path& photo_folder() {
  static const Path folder = fixture("runs/photos", [](const Path& path) {
    const data::ImageSet small = bars(2 * kPhotosInSplit + 1, {16, 16, 3}, 3, 5);
    const data::Images large = data::converted(small.images, {80, 80, 3});
    for (std::size_t row = 0; row < 2 * kPhotosInSplit; ++row) {
      data::Images tall = data::select(large, std::array{row + 1, row, row + 1});
      tall.shape.height *= 3;
      if (row % 10 == 0) tall = data::select(large, std::array{row});
      written(path / (row < kPhotosInSplit ? "train" : "val") / std::to_string(small.labels[row]) /
                  (std::to_string(row) + ".png"),
              data::encode_png(tall));
    }
  });
  return folder;
}

Path photo_model(std::uint64_t seed) {
  return fixture("runs/photo-" + std::to_string(seed) + ".onnx", [&](const Path& path) {
    written(path, oracle::to_onnx(trained_on(bars(600, {16, 16, 3}), 3, 120, seed)));
  });
}

Words photo_diff(const Path& data, const Path& run, const Words& more) {
  return with({"diff", photo_model(1), photo_model(2), "--data", data, "-o", run, "--backbone",
               source_file("tests/stored/pretrained/vit"), "--edit-queries", "500"},
              more);
}

Reply isolated(const Words& words, const Path& home, const std::string& setting) {
  return run_program(with(
      {"env", "-u", "HF_HUB_CACHE", "-u", "HF_HUB_OFFLINE", "-u", "HF_TOKEN", "no_proxy=*",
       "HF_HOME=" + home.native(), "FAULTLINE_CACHE=" + home.native(), setting, located("program")},
      words));
}

}  // namespace faultline::tests
