#pragma once

#include <cstdint>

#include "core/files.hpp"

namespace faultline::oracle {

enum class ModelFormat : std::uint8_t {
  card,
  keras_hdf5,
  keras_archive,
  onnx,
  torchscript,
  pretrained,  ///< Safetensors beside their settings, or the folder of both.
  selector
};

/// What kind of model a file is, by its contents. For a file that cannot be run, throws with what
/// it is and the lines that lead from it to one that can.
ModelFormat identify_model(const Path& path);

}  // namespace faultline::oracle
