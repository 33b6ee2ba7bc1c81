#include "gan/camera.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "data/results/json.hpp"
#include "data/transforms.hpp"
#include "oracle/scores/neighbours.hpp"

namespace faultline::gan {
namespace {

/// A smaller part of the field is not told.
constexpr double kLeastToldShare = 0.04;
/// Components are told as one when their pictures are nearer than this share of their change.
constexpr float kAlike = 0.6F;
constexpr float kUnseenChange = 0.02F;

int component_at(const RowVector& shares, float place) {
  int component = 0;
  while (component + 1 < shares.size() && (place -= shares[component]) >= 0) ++component;
  return component;
}

}  // namespace

RowVector draw_camera_latent(Random& random) {
  RowVector latent(Camera::kLatents);
  for (float& value : latent) value = random.uniform(-1, 1);
  return latent;
}

Camera Camera::unchanged(int sensor_side) {
  return {sensor_side, RowVector::Unit(kComponents, 0),
          Matrix::Zero(Index{kComponents} * (1 + kLatents), data::kSettingCount)};
}

data::CameraEdit Camera::edit(int component, const RowVector& latent) const {
  const Index first = Index{component} * (1 + kLatents);
  const RowVector settings =
      (weights.row(first) + latent * weights.middleRows(first + 1, kLatents)).array().tanh();
  return {sensor_side, {settings.begin(), settings.end()}};
}

int Camera::draw_component(Random& random) const { return component_at(shares, random.uniform()); }

data::Edits Camera::draw(Random& random, std::optional<int> component) const {
  const int drawn = component ? *component : draw_component(random);
  return {.seed = static_cast<std::uint32_t>(random.bits()),
          .camera = edit(drawn, draw_camera_latent(random))};
}

data::Images Camera::sample(data::ImageView sources, Random& random) const {
  std::vector<data::Edits> edits;
  const auto count = static_cast<float>(sources.count());
  for (const std::size_t place : random.choose(sources.count(), sources.count()))
    edits.push_back(
        draw(random, component_at(shares, (static_cast<float>(place) + random.uniform()) / count)));
  return data::edited(sources, edits);
}

std::vector<FieldPart> parts_of(const Camera& camera, data::ImageView sources) {
  sources = sources.slice(0, std::min(data::kDescribedPictures, sources.count()));
  const auto middle_of = [&](int component) {
    const data::Edits edits{.camera = camera.edit(component, RowVector::Zero(Camera::kLatents))};
    return data::to_planar(data::edited(sources, std::vector(sources.count(), edits)));
  };
  const auto distance = [](const Matrix& a, const Matrix& b) { return (a - b).cwiseAbs().mean(); };
  const Matrix plain = middle_of(0);
  std::vector<std::pair<Matrix, Camera>> groups;
  for (const std::size_t component : oracle::least_rows(-camera.shares, Camera::kComponents)) {
    const Matrix own = middle_of(static_cast<int>(component));
    auto group = std::ranges::find_if(groups, [&](const auto& other) {
      return distance(own, other.first) <= std::max(kUnseenChange, kAlike * distance(own, plain));
    });
    if (group == groups.end()) {
      group = groups.insert(group, {own, camera});
      group->second.shares.setZero();
    }
    group->second.shares[static_cast<Index>(component)] =
        camera.shares[static_cast<Index>(component)];
  }
  // Groups that are too small to be told alone are told together.
  Camera rest = camera;
  std::erase_if(groups,
                [](const auto& group) { return group.second.shares.sum() < kLeastToldShare; });
  for (const auto& [middle, group] : groups) rest.shares -= group.shares;
  groups.emplace_back(Matrix(), rest);
  std::vector<FieldPart> parts;
  Random random(0);
  for (auto& [middle, group] : groups) {
    const float share = group.shares.sum();
    if (share < kLeastToldShare) continue;
    group.shares /= share;
    std::vector<data::CameraEdit> edits(sources.count());
    for (data::CameraEdit& edit : edits) edit = group.draw(random).camera;
    const std::string words = data::describe(edits, sources);
    const auto same = std::ranges::find(parts, words, &FieldPart::words);
    (same == parts.end() ? parts.emplace_back(FieldPart{0, words}) : *same).share += share;
  }
  std::ranges::stable_sort(parts, std::greater{}, &FieldPart::share);
  return parts;
}

void TrainedCamera::save(data::Hdf5Writer& file) const {
  file.write("camera/weights", camera.weights);
  file.write("camera/shares", Matrix(camera.shares));
  file.set_attribute("camera", "sensor_side", camera.sensor_side);
  file.set_attribute("camera", "info", to_text(json_of(info)));
  file.set_attribute("camera", "recipe", recipe);
}

std::optional<TrainedCamera> TrainedCamera::load(const data::Hdf5Reader& file) {
  if (!file.has("camera")) return {};
  const Camera usual = Camera::unchanged(0);
  const Matrix weights = file.read_matrix("camera/weights");
  const Matrix shares = file.read_matrix("camera/shares");
  const double side = file.number("camera", "sensor_side");
  const std::vector<std::string> info = file.texts("camera", "info");
  const std::vector<std::string> recipe = file.texts("camera", "recipe");
  if (weights.rows() != usual.weights.rows() || weights.cols() != usual.weights.cols() ||
      !weights.allFinite() || shares.rows() != 1 || shares.cols() != Camera::kComponents ||
      !(shares.minCoeff() >= 0 && std::abs(shares.sum() - 1) < 1e-3F) ||
      !(side >= 1 && side <= data::kLargestSensorSide) || info.size() != 1 || recipe.size() != 1)
    throw InputError(file.name(), "its camera is malformed", kCopyAgain);
  return TrainedCamera{{static_cast<int>(side), shares, weights},
                       from_json_text<CameraInfo>(info[0], file.name()),
                       recipe[0]};
}

}  // namespace faultline::gan
