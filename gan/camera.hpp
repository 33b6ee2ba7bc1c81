#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/matrix.hpp"
#include "core/random.hpp"
#include "data/camera.hpp"
#include "data/edits.hpp"
#include "data/formats/hdf5.hpp"
#include "data/results/field.hpp"

namespace faultline::gan {

/// The generator that learns the field's cameras. It is a mixture, since a field may
/// have several: a latent vector picks one component, and varies that one's settings. It holds no
/// pixel. Any number of threads may use it.
struct Camera {
  /// The first is always the pictures as they are.
  static constexpr int kComponents = 5;
  /// Each is uniform from -1 to 1.
  static constexpr int kLatents = 4;

  static Camera unchanged(int sensor_side);

  [[nodiscard]] data::CameraEdit edit(int component, const RowVector& latent) const;
  [[nodiscard]] int draw_component(Random& random) const;
  /// As the field would have it, or else one of its components.
  [[nodiscard]] data::Edits draw(Random& random, std::optional<int> component = {}) const;
  /// Each image with a draw of its own. The components have their shares as nearly as they can.
  [[nodiscard]] data::Images sample(data::ImageView sources, Random& random) const;

  int sensor_side = 0;
  RowVector shares;  ///< Of the field, for each component.
  /// For each component, a row for the middle of its settings and a row for each latent value. The
  /// settings are the tanh of their sum.
  Matrix weights;
};

RowVector draw_camera_latent(Random& random);

/// The field in words, the largest part first. Components that look alike are told as one.
std::vector<FieldPart> parts_of(const Camera& camera, data::ImageView sources);

/// A camera with all that a generator file keeps of its training.
struct TrainedCamera {
  void save(data::Hdf5Writer& file) const;
  static std::optional<TrainedCamera> load(const data::Hdf5Reader& file);

  Camera camera;
  CameraInfo info;
  std::string recipe;  ///< A hash of all that it was made from.
};

}  // namespace faultline::gan
