#pragma once

#include <string>
#include <vector>

#include "data/files.hpp"

namespace faultline::oracle {

/// An ONNX model with its external data folded in.
struct OnnxFile {
  std::string bytes;
  std::vector<Path> data_files;
  /// It quantises with a scale taken from the whole batch.
  bool dynamic_quantisation = false;
};

/// External data is read only from the model's own folder.
OnnxFile read_onnx_file(const Path& path);

/// Throws unless `bytes` is an ONNX model that names no other file. `name` is for messages.
void require_self_contained(const std::string& bytes, const std::string& name);

}  // namespace faultline::oracle
