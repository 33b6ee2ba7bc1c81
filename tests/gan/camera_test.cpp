#include <doctest/doctest.h>

#include "data/formats/picture.hpp"
#include "data/sets.hpp"
#include "data/transforms.hpp"
#include "gan/camera.hpp"
#include "gan/field_distance.hpp"
#include "tests/support.hpp"

namespace faultline::tests {
namespace {

using data::Setting;

data::Edits camera_with(std::initializer_list<std::pair<Setting, float>> settings, int side = 32) {
  data::Edits edits{.camera = {side, std::vector<float>(data::kSettingCount)}};
  for (const auto& [setting, value] : settings)
    edits.camera.settings[static_cast<int>(setting)] = value;
  return edits;
}

data::Images taken_with(const data::Images& images, const data::Edits& edits) {
  return data::edited(images, std::vector(images.count(), edits));
}

data::Images plain_colour(std::array<std::uint8_t, 3> colour, int side = 32) {
  data::Images image = data::Images::blank({side, side, 3}, 1);
  for (std::size_t place = 0; place < image.pixels.size(); ++place)
    image.pixels[place] = colour.at(place % 3);
  return image;
}

float mean_gap(const data::Images& a, const data::Images& b) {
  return 255 * (data::to_planar(a) - data::to_planar(b)).cwiseAbs().mean();
}

/// Three classes around the first three axes.
Matrix class_features(std::span<const int> labels, Random& random) {
  Matrix rows(labels.size(), 20);
  for (float& value : rows.reshaped()) value = random.normal();
  for (Index row = 0; const int label : labels) rows(row++, label) += 4;
  return rows;
}

std::vector<int> labels_in_turn(std::size_t count, const std::vector<int>& turn) {
  std::vector<int> labels(count);
  for (std::size_t row = 0; row < count; ++row) labels[row] = turn[row % turn.size()];
  return labels;
}

}  // namespace

TEST_SUITE_BEGIN("gan");

TEST_CASE("a camera's light and colour are as computed by hand, at any size") {
  for (const int side : {9, 32, 100}) {
    const data::Images image = plain_colour({40, 80, 100}, side);
    CHECK(taken_with(image, camera_with({{Setting::exposure, 0.25F}})) ==
          plain_colour({80, 160, 200}, side));
    CHECK(taken_with(image, camera_with({{Setting::warmth, 1}})) ==
          plain_colour({80, 80, 50}, side));
    CHECK(taken_with(image, camera_with({{Setting::saturation, -1}})) ==
          plain_colour({73, 73, 73}, side));
    // Black rises to 0.1375 of white: 35.06 + 0.8625 x.
    CHECK(taken_with(image, camera_with({{Setting::black, 0.5F}})) ==
          plain_colour({70, 104, 121}, side));
  }
}

TEST_CASE("a camera with next to no settings changes nothing, in grey and in colour") {
  for (const int channels : {1, 3}) {
    const data::Images images = bars(4, {21, 35, channels}).images;
    CHECK(taken_with(images, camera_with({{Setting::exposure, 1e-7F}})) == images);
  }
}

TEST_CASE("motion smears only along its own direction") {
  data::Images stripes = data::Images::blank({64, 64, 1}, 1);
  for (std::size_t place = 0; place < stripes.pixels.size(); ++place)
    stripes.pixels[place] = place / 128 % 2 == 0 ? 50 : 200;
  CHECK(taken_with(stripes, camera_with({{Setting::motion_across, 0.9F}})) == stripes);
  CHECK(mean_gap(taken_with(stripes, camera_with({{Setting::motion_down, 0.9F}})), stripes) > 40);
}

TEST_CASE("a camera's compression does about what libjpeg does") {
  const data::Images image =
      data::converted(data::grid_of(example_images().images.view().slice(0, 16), 4), {112, 112, 1});
  const data::Images real = data::decode_picture(data::encode_jpeg(image, 50), "a test");
  // Quality 50 has the usual steps, which 0.1 (e^(3.6 s) - 1) gives at this setting.
  const data::Images own =
      taken_with(image, camera_with({{Setting::jpeg, std::log(11.0F) / 3.6F}}, 112));
  CHECK(mean_gap(own, image) == doctest::Approx(mean_gap(real, image)).epsilon(0.2));
}

TEST_CASE("noise goes by its seed, and a camera's edit is stored whole") {
  const data::Images image = plain_colour({120, 120, 120});
  data::Edits edits = camera_with({{Setting::noise, 0.7F}});
  const data::Images first = taken_with(image, edits);
  CHECK(taken_with(image, edits) == first);
  ++edits.seed;
  CHECK(mean_gap(taken_with(image, edits), first) > 5);
  std::vector<float> values;
  edits.camera.append_values(values);
  CHECK(data::CameraEdit::stored(std::vector<double>(values.begin(), values.end())) ==
        edits.camera);
  CHECK(data::CameraEdit::stored(std::vector<double>(data::kCameraValues)).is_empty());
}

TEST_CASE("a camera is described by what it does to pictures, also where its settings cancel") {
  data::Images images = data::converted(example_images().images.view().slice(0, 12), {64, 64, 3});
  for (std::uint8_t& pixel : images.pixels) pixel = 40 + pixel / 3;
  const auto words = [&](std::initializer_list<std::pair<Setting, float>> settings) {
    return data::describe(std::vector(images.count(), camera_with(settings, 64).camera), images);
  };
  CHECK(words({{Setting::exposure, -0.25F}}) == "darker by 1.0 stops");
  CHECK(words({{Setting::warmth, -0.2F}}) == "bluer");
  CHECK(words({{Setting::noise, 0.7F}}) == "noisier");
  CHECK_HAS(words({{Setting::motion_across, 1}}), "smeared sideways");
  CHECK(words({{Setting::exposure, 0.25F}, {Setting::white, 1}}) == data::kLikeTheData);
}

TEST_CASE("samples have each component's share, and like components are told as one") {
  gan::Camera camera = gan::Camera::unchanged(32);
  camera.shares << 0.7F, 0.2F, 0.1F, 0, 0;
  for (const Index component : {1, 2})
    camera.weights(component * (1 + gan::Camera::kLatents), static_cast<int>(Setting::exposure)) =
        std::atanh(-0.25F);
  const data::Images sources =
      data::select(plain_colour({200, 200, 200}), std::vector<std::size_t>(100));
  Random random(0);
  const Vector means = data::to_planar(camera.sample(sources, random)).rowwise().mean();
  CHECK((means.array() < 0.5F).count() == 30);
  const std::vector<FieldPart> parts = gan::parts_of(camera, sources);
  REQUIRE(parts.size() == 2);
  CHECK(parts[1].share == doctest::Approx(0.3));
  CHECK(parts[1].words == "darker by 1.0 stops");
}

TEST_CASE("another mix of classes is no difference, and a change in a small part of the field is") {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    Random random(seed);
    const std::vector<int> labels = labels_in_turn(600, {0, 1, 2});
    const Matrix labelled = class_features(labels, random);
    Matrix field = class_features(labels_in_turn(300, {0, 0, 0, 0, 2}), random);
    const Vector mix = gan::class_mix(labelled, labels, field);
    CHECK((mix - Eigen::Vector3f(0.8F, 0, 0.2F)).cwiseAbs().maxCoeff() < 0.06F);
    const Vector weights = gan::weights_of(mix, labels);
    CHECK(!gan::differs_clearly(labelled, weights, field));
    CHECK(std::abs(gan::field_distance(labelled, weights, field)) < 0.02);
    field.topRightCorner(45, 1).array() += 5;
    CHECK(gan::differs_clearly(labelled, weights, field));
  }
}

TEST_SUITE_END();

}  // namespace faultline::tests
