#pragma once

#include "core/budget.hpp"
#include "core/monitor.hpp"
#include "data/journal.hpp"
#include "gan/camera.hpp"
#include "oracle/models/card.hpp"

namespace faultline::gan {

struct CameraOptions {
  Budget budget;
  double rate_factor = 1;  ///< Of the usual learning rates.
  /// Without it, the generator is only fitted to the means of the features.
  bool uses_discriminator = false;
  bool reduced_precision = false;
  std::uint64_t seed = 0;
  data::Journal journal;  ///< The training goes on from what it holds.
};

inline constexpr std::int64_t kUsualCameraSteps = 600;

/// Trains a camera that makes the `sources` look as the `field` does. Both have one shape, and each
/// source is drawn by its weight. The `backbone` is a pretrained ResNet. Where the two sets do not
/// differ, it takes no step, and gives the camera that changes nothing.
///
/// On a CPU, a seed and a number of steps give the same camera with any number of threads and
/// ranks.
TrainedCamera train_camera(const data::Images& sources, const Vector& weights,
                           const data::Images& field, const oracle::Card& backbone,
                           const CameraOptions& options, Monitor& monitor);

}  // namespace faultline::gan
