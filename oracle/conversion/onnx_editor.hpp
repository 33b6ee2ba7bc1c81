#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "oracle/graph/graph.hpp"

namespace faultline::oracle {

/// Changes to a quantised file. Layers and quantisers go by the `tensor` of their nodes.
struct Cure {
  std::map<std::string, std::array<float, 2>> ranges;  ///< Of quantisers.
  std::map<std::string, std::vector<float>> bias_shifts;
  /// Quantisers to take out, each with the bounds of a ReLU that it stood for.
  std::map<std::string, std::array<float, 2>> removed;
  /// Some of those that follow a layer stay, with this peak for each channel, so that the layer
  /// still computes in whole numbers.
  std::map<std::string, std::vector<float>> channel_peaks;
  std::set<std::string> float_layers;
};

/// An ONNX file in the QDQ form: what it calls its parts, and the same file with a cure.
class OnnxEditor {
 public:
  explicit OnnxEditor(std::string_view bytes);
  ~OnnxEditor();
  OnnxEditor(const OnnxEditor&) = delete;
  OnnxEditor& operator=(const OnnxEditor&) = delete;

  /// The tensor that a quantiser rounds.
  [[nodiscard]] std::string rounded_tensor(const std::string& quantiser) const;
  /// The same, as ONNX Runtime's quantiser found it in the float model.
  [[nodiscard]] std::string float_tensor(const std::string& quantiser) const;
  /// A layer's kernel at the position 1, or its bias at 2.
  [[nodiscard]] std::string weight_name(const std::string& layer, int position) const;
  /// How many scales its kernel has. 0 for one in float.
  [[nodiscard]] std::int64_t scale_count(const std::string& layer) const;
  /// The type of the node that makes a tensor, such as "Conv".
  [[nodiscard]] std::string operator_of(const std::string& tensor) const;
  /// Those with the same scale, which must be changed together. It is one of them.
  [[nodiscard]] std::vector<std::string> quantisers_like(const std::string& quantiser) const;
  /// Whether it follows a convolution, and no node moves its numbers before they are read.
  [[nodiscard]] bool can_scale_channels(const std::string& quantiser) const;
  /// The nodes that the cure leaves in float, as the float model names them.
  [[nodiscard]] std::set<std::string> float_nodes(const Cure& cure) const;

  /// Every quantised layer is quantised afresh from its weights in `restored`, with a scale for
  /// each channel.
  [[nodiscard]] std::string cured(const Cure& cure, const Graph& restored) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace faultline::oracle
