#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "core/files.hpp"
#include "oracle/models/output_mapping.hpp"

namespace faultline::oracle {

/// An ONNX model with its external data folded in.
struct OnnxFile {
  std::string bytes;
  std::vector<Path> data_files;
  /// It quantises with a scale taken from the whole batch.
  bool dynamic_quantisation = false;
  bool is_quantised = false;
  /// The least and the greatest value that an input holds, by name, where it is quantised.
  std::map<std::string, std::array<float, 2>> input_ranges;
  /// What the whole numbers of its inputs and outputs stand for, by name, where it says.
  std::map<std::string, Quantisation> quantisations;
  std::vector<std::string> class_names;  ///< Where scikit-learn's export states them.
};

/// External data is read only from the model's own folder, or from where a link to the model leads.
OnnxFile read_onnx_file(const Path& path);

/// Throws unless `bytes` is an ONNX model that names no other file. `name` is for messages.
void require_self_contained(const std::string& bytes, const std::string& name);

}  // namespace faultline::oracle
