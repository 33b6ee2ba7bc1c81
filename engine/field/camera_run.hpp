#pragma once

#include <optional>

#include "engine/field/pictures.hpp"
#include "engine/runs/resume.hpp"
#include "gan/camera_training.hpp"

namespace faultline {

/// One camera's training, which outlasts a kill.
struct CameraRun {
  /// The camera. It is saved as `file`, if that is given, unless resuming finds it finished there.
  /// Nothing is saved or returned after a stop.
  std::optional<gan::TrainedCamera> perform(const Path& file, const Resuming& resuming, Job& job);

  const data::Dataset& dataset;
  const FieldPictures& field;
  std::string backbone;
  gan::CameraOptions options;
};

/// What the options of training say of a camera. Without a budget, it gets the usual steps.
gan::CameraOptions camera_options(const TrainingOptions& training, std::int64_t seed);

/// Rows of a labelled picture, the same through the camera, and one from the field.
data::Images camera_grid(const gan::Camera& camera, const data::Dataset& dataset,
                         const FieldPictures& field);

}  // namespace faultline
