#pragma once

#include <functional>

#include "gan/camera.hpp"
#include "search/weaknesses/held_out.hpp"

/// Weaknesses under the field's camera. docs/field.md gives the method.
namespace faultline::search {

struct FieldWeaknesses : Outcomes {
  std::vector<double> accuracies;  ///< Each model's, over the whole field.
  std::int64_t queries = 0;
};

struct FieldSearch {
  const gan::Camera& camera;
  bool evolves = true;
  /// Optional. For a model, a latent vector of each component at which it is likely to fail.
  std::function<Matrix(int model)> aim;
};

/// Measures the whole field, and searches the camera's latent space for the parts of it, and the
/// classes, where one model is worse. After a stop, the result means nothing.
FieldWeaknesses find_field_weaknesses(Trials& trials, HeldOut& held_out, const FieldSearch& search);

}  // namespace faultline::search
