#include "oracle/graph/fusion.hpp"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <vector>

namespace faultline::oracle {
namespace {

using onnx::NodeProto;
using Floats = std::vector<float>;

class BatchNormFolder {
 public:
  explicit BatchNormFolder(onnx::GraphProto& graph) {
    for (onnx::TensorProto& tensor : *graph.mutable_initializer())
      weights_[tensor.name()] = &tensor;
    for (const NodeProto& node : graph.node()) {
      for (const std::string& name : node.input()) ++uses_[name];
      for (const std::string& name : node.output()) sources_[name] = &node;
    }
  }

  /// Leaves it alone unless the result is the same.
  void fold(NodeProto& norm) {
    if (norm.input_size() != 5 || norm.attribute_size() != 1) return;
    Floats gains = values(norm, 1);
    const Floats shifts = values(norm, 2);
    const Floats means = values(norm, 3);
    const Floats variances = values(norm, 4);
    const std::size_t channels = gains.size();
    if (channels == 0 || shifts.size() != channels || means.size() != channels ||
        variances.size() != channels)
      return;
    for (std::size_t c = 0; c < channels; ++c)
      gains[c] /= std::sqrt(variances[c] + norm.attribute(0).f());

    const NodeProto* layer = source_of(norm);
    // A maximum stays one only under a positive gain.
    if (is(layer, "Reshape") || (is(layer, "MaxPool") && std::ranges::min(gains) > 0))
      layer = source_of(*layer);
    if (!is(layer, "Gemm") && !is(layer, "Conv") && !is(layer, "ConvTranspose")) return;
    Floats kernel = values(*layer, 1);
    Floats bias = values(*layer, 2);
    if (kernel.empty() || bias.empty() || bias.size() % channels != 0) return;
    // A transposed convolution's kernel has its outputs on the second axis.
    const auto& sides = weights_.at(layer->input(1))->dims();
    const std::size_t repeats = is(layer, "ConvTranspose") && !sides.empty() ? sides[0] : 1;
    const std::size_t run = kernel.size() / std::max<std::size_t>(1, repeats) / channels;
    if (run == 0) return;
    for (std::size_t i = 0; i < kernel.size(); ++i) kernel[i] *= gains[i / run % channels];
    for (std::size_t i = 0; i < bias.size(); ++i) {
      const std::size_t c = i / (bias.size() / channels);
      bias[i] = (bias[i] - means[c]) * gains[c] + shifts[c];
    }
    weights_.at(layer->input(1))->set_raw_data(kernel.data(), kernel.size() * sizeof(float));
    weights_.at(layer->input(2))->set_raw_data(bias.data(), bias.size() * sizeof(float));
    norm.set_op_type("Identity");
    norm.clear_attribute();
    norm.mutable_input()->DeleteSubrange(1, 4);
  }

 private:
  static bool is(const NodeProto* node, std::string_view type) {
    return node != nullptr && node->op_type() == type;
  }

  /// Null unless this node is all that it feeds.
  const NodeProto* source_of(const NodeProto& node) {
    return node.input_size() > 0 && uses_[node.input(0)] == 1 ? sources_[node.input(0)] : nullptr;
  }

  /// Empty unless that input is a weight of this node alone.
  Floats values(const NodeProto& node, int input) {
    if (input >= node.input_size() || uses_[node.input(input)] != 1 ||
        !weights_.contains(node.input(input)))
      return {};
    const std::string& bytes = weights_[node.input(input)]->raw_data();
    Floats result(bytes.size() / sizeof(float));
    if (!result.empty()) std::memcpy(result.data(), bytes.data(), result.size() * sizeof(float));
    return result;
  }

  std::map<std::string, onnx::TensorProto*> weights_;
  std::map<std::string, const NodeProto*> sources_;
  std::map<std::string, int> uses_;
};

}  // namespace

std::string with_norms_folded(const std::string& onnx_bytes) {
  onnx::ModelProto model;
  if (!model.ParseFromString(onnx_bytes) || model.producer_name() != "faultline") return onnx_bytes;
  BatchNormFolder folder(*model.mutable_graph());
  for (NodeProto& node : *model.mutable_graph()->mutable_node()) {
    if (node.op_type() == "BatchNormalization") folder.fold(node);
  }
  return model.SerializeAsString();
}

}  // namespace faultline::oracle
