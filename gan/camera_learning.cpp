#include "gan/camera_learning.hpp"

#include <fmt/format.h>

#include "core/error.hpp"
#include "core/ranks.hpp"
#include "data/duplicates.hpp"
#include "data/sets.hpp"
#include "data/transforms.hpp"
#include "gan/field_distance.hpp"
#include "oracle/referee/backbone.hpp"

namespace faultline::gan {
namespace {

constexpr std::size_t kMostSources = 600;
constexpr std::size_t kMostFieldPictures = 600;
constexpr std::size_t kTestedSources = 250;
constexpr std::size_t kPicturesPerHeldBack = 4;
/// Enough to tell what a picture shows.
constexpr int kContentSide = 128;
/// docs/benchmarks.md has the distances of real fields on both sides of this.
constexpr double kFarthestExplained = 0.08;
/// Past this, a camera must at least come nearer than the labelled pictures are.
constexpr double kClearlyApart = 0.03;

}  // namespace

data::Framing camera_framing(data::ImageShape shape) {
  const int side = std::min(shape.height, shape.width);
  shape = data::fitted(
      shape, std::max(shape.height, shape.width) * std::min(side, data::kLargestSensorSide) / side);
  // Stretching would look like a smear.
  return {shape, data::Resizing{.size = {shape.height, shape.width}, .keeps_aspect = true}};
}

TrainedCamera learn_camera(const data::ImageSource& labelled, const data::ImageSource& field,
                           const std::string& field_name, const oracle::Card& backbone,
                           CameraOptions options, Monitor& monitor) {
  const Stopwatch clock;
  Random random = Random(options.seed).fork("field");
  data::ImageSet learnt = field.some(kMostFieldPictures);
  field.warn_of_damage(monitor);
  if (const int count = data::DuplicateGroups::of(learnt).count;
      std::cmp_less(count, kFewestFieldPictures))
    throw InputError(field_name,
                     fmt::format("a camera needs {} different pictures, and it has {}",
                                 kFewestFieldPictures, count),
                     "Add pictures from the field. A few hundred are best.");
  const data::ImageSet held_back =
      data::split_off(learnt, learnt.count() / kPicturesPerHeldBack, random);
  data::ImageSet sources = labelled.some(kMostSources);
  sources.labels.resize(sources.count());  // A camera needs none.

  oracle::Card reduced = backbone;
  reduced.resize = {kContentSide, kContentSide};
  // Field pictures are private, so their embeddings are not kept.
  const oracle::Backbone content(reduced, "");
  const Stopwatch embedding;
  const data::ImageSet some =
      sources.select(data::all_rows(std::min(kTestedSources, sources.count())));
  const Matrix of_some = content.embed(some.images, {"labelled pictures", 16}, monitor);
  const Matrix of_learnt =
      content.embed(learnt.images.view().slice(0, std::min(kTestedSources, learnt.count())),
                    {"field pictures", 16}, monitor);
  // The test embeds about as many again, and takes some through the camera.
  const double testing_seconds = 1.5 * embedding.seconds();
  if (monitor.stop_requested()) return {};
  const Vector weights = weights_of(class_mix(of_some, some.labels, of_learnt), sources.labels);

  if (auto& seconds = options.budget.seconds)
    seconds = std::max(*seconds / 2, *seconds - clock.seconds() - testing_seconds);
  TrainedCamera trained =
      train_camera(sources.images, weights, learnt.images, backbone, options, monitor);
  CameraInfo& info = trained.info;
  info.pictures = std::ssize(learnt.labels);
  info.held_back = std::ssize(held_back.labels);
  info.parts = parts_of(trained.camera, sources.images);

  const Matrix of_held_back = content.embed(held_back.images);
  const auto distance_of = [&](const Matrix& embeddings) {
    const Vector mix = weights_of(class_mix(embeddings, some.labels, of_learnt), some.labels);
    return ranks::greatest(std::max(0.0, field_distance(embeddings, mix, of_held_back)));
  };
  info.distance_before = distance_of(of_some);
  info.distance_after = distance_of(content.embed(trained.camera.sample(some.images, random)));
  if (info.distance_after > std::clamp(info.distance_before, kClearlyApart, kFarthestExplained))
    info.status = kUnexplained;
  return trained;
}

}  // namespace faultline::gan
