#include "oracle/importers/pretrained.hpp"

#include "data/formats/picture.hpp"
#include "data/sets.hpp"
#include "data/transforms.hpp"
#include "oracle/detection/candidates.hpp"
#include "oracle/detection/detect.hpp"
#include "oracle/graph/runtime.hpp"
#include "oracle/referee/embedding_referee.hpp"
#include "oracle/scores/probabilities.hpp"
#include "tests/fixtures.hpp"
#include "tests/support.hpp"

namespace faultline::tests {
namespace {

Path stored_pretrained(const std::string& name) {
  return source_file("tests/stored/pretrained/" + name);
}

Path copy_of_pretrained(const std::string& name) {
  Path folder = scratch() / name;
  std::filesystem::copy(stored_pretrained(name), folder);
  return folder;
}

oracle::Model opened_pretrained(const Path& path) {
  return oracle::load_models({oracle::card_for(path)},
                             dataset_of({data::Images::blank({8, 8, 3}, 1)}),
                             oracle::Purpose::predicting)
      .at(0);
}

}  // namespace

TEST_SUITE_BEGIN("oracle");

TEST_CASE("pretrained models answer a picture as timm and transformers do, also from their cards") {
  const data::Images picture = data::decode_picture(contents(stored_pretrained("picture.png")), "");
  for (const char* name : {"timm", "resnet", "vit", "dinov2"}) {
    CAPTURE(std::string(name));
    const std::vector<float> logits = npz_entry(stored_pretrained("outputs.npz"), name).floats();
    const Matrix expected = Matrix::Map(logits.data(), 1, 3);
    const oracle::Model model = opened_pretrained(stored_pretrained(name));
    CHECK(model.raw_outputs(picture).isApprox(expected, 1e-4F));
    const Path card = scratch() / "model.ini";
    model.save_card(card);
    CHECK(opened_pretrained(card).raw_outputs(picture) == model.raw_outputs(picture));
    // The graph resizes without rounding to bytes.
    CHECK(oracle::forward_on_torch(model.graph(picture.shape))(data::to_planar(picture))
              .at(0)
              .isApprox(expected, 0.03F));
  }
}

TEST_CASE("an unknown architecture, damaged weights and unusable settings are named") {
  const auto error_with = [](const std::string& file,
                             const std::function<std::string(std::string)>& change) {
    const Path folder = copy_of_pretrained("timm");
    written(folder / file, change(contents(folder / file)));
    return error_of([&] { opened_pretrained(folder); });
  };
  const auto replacing = [](const std::string& part, const std::string& by) {
    return [=](std::string text) { return text.replace(text.find(part), part.size(), by); };
  };
  CHECK_HAS(error_with("config.json", replacing("resnet18", "resnet18d")),
            "optimum-cli export onnx");
  CHECK_HAS(error_with("config.json", replacing("bicubic", "random")),
            "\"interpolation\" cannot be followed");
  CHECK_HAS(error_with("config.json", replacing("{", "")), "not a JSON object");
  CHECK_HAS(error_with("model.safetensors", replacing("layer2.1.conv1", "layer2.7.conv1")),
            "unknown weight");
  for (const std::size_t length : {5, 200, 20'000})
    CHECK_HAS(error_with("model.safetensors",
                         [&](const std::string& bytes) { return bytes.substr(0, length); }),
              "truncated");
}

TEST_CASE("classes are matched to outputs by WordNet ids, or by the names beside a model") {
  using Columns = std::vector<int>;
  CHECK(oracle::columns_by_name({}, {"n03445777", "n01440764"}, 1000) == Columns{574, 0});
  CHECK(oracle::columns_by_name({}, {"n03445777", "n01440764"}, 1001) == Columns{575, 1});
  CHECK(oracle::columns_by_name({}, {"n03445777", "n01440764"}, 2).empty());
  const oracle::Card card{.class_names = {"dog", "owl", "cat"}};
  CHECK(oracle::columns_by_name(card, {"cat", "dog"}, 3) == Columns{2, 0});
  CHECK(oracle::columns_by_name(card, {"cat", "fox"}, 3).empty());
}

TEST_CASE("a referee on embeddings is measured on pictures that it was not fitted to") {
  const auto pixels = std::make_shared<oracle::Backbone>("pixels", data::to_planar);
  const auto fitted = [&](const data::ImageSet& set) {
    return oracle::EmbeddingReferee(pixels, set, pixels->embed(set.images), 10, 0);
  };
  data::ImageSet others = example_images();
  data::ImageSet real = data::take_from(others, 300, Random(0));
  others.truncate(600);
  const oracle::EmbeddingReferee referee = fitted(real);
  oracle::Calibration fresh;
  fresh.measure(referee.assess(others.images, oracle::Referee::Depth::whole), others.labels);
  CHECK(fresh.accuracy > 0.7);
  CHECK(std::abs(referee.calibration.accuracy - fresh.accuracy) < 0.07);
  CHECK(fresh.accepted_accuracy > fresh.accuracy + 0.1);

  // With more features than pictures, it could learn any labels by heart.
  std::ranges::reverse(real.labels);
  CHECK(fitted(real).calibration.accuracy < 0.2);
}

TEST_SUITE_END();

}  // namespace faultline::tests
