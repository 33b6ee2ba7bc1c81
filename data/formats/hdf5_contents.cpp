#include "data/formats/hdf5_contents.hpp"

namespace faultline::data {

Hdf5Contents contents_of(const Hdf5Reader& file) {
  if (file.attribute("/", "model_config")) return Hdf5Contents::keras_model;
  if (file.has("forest/roots")) return Hdf5Contents::selector;
  if (file.attribute("/", "layer_names") || file.attribute("/", "layer_names0") ||
      file.has("layers") || file.has("vars") || file.has("model_weights"))
    return Hdf5Contents::keras_weights;
  return file.has("referee") || file.has("camera") ? Hdf5Contents::generator : Hdf5Contents::other;
}

}  // namespace faultline::data
