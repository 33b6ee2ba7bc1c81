#include "oracle/conversion/onnx_cure.hpp"

#include <onnx/defs/attr_proto_util.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/matrix.hpp"
#include "core/text.hpp"
#include "oracle/conversion/layer_pairs.hpp"
#include "oracle/conversion/onnx_index.hpp"
#include "oracle/graph/onnx_nodes.hpp"
#include "oracle/importers/onnx_quantised.hpp"

namespace faultline::oracle {
namespace {

using onnx::NodeProto;
using onnx::TensorProto;

constexpr float kLargestWeight = 127;
/// A bias is a whole number of 32 bits, with room left for the sum that it is added to.
constexpr float kLargestBias = 1 << 29;

Eigen::Map<Matrix> rows_of(Weight& weight) {
  return {weight.values.data(), weight.shape[0], std::ssize(weight.values) / weight.shape[0]};
}

class CureWriter {
 public:
  explicit CureWriter(onnx::GraphProto& graph) : graph_(graph), index_(graph) {}

  void set_range(const std::string& quantiser, float low, float high) {
    NodeProto& node = *index_.makers.at(quantiser);
    const auto whole = whole_range(graph_, node);
    if (!whole || (*whole)[1] > UINT8_MAX) return;
    const auto [least, greatest] = *whole;
    const float step = (high - low) / static_cast<float>(greatest - least);
    const auto zero = static_cast<std::uint8_t>(
        std::clamp<std::int64_t>(least - std::lround(low / step), least, greatest));
    const std::string scale =
        store(quantiser + "_scale", TensorProto::FLOAT, {}, std::vector{step});
    const std::string point =
        store(quantiser + "_zero_point", least < 0 ? TensorProto::INT8 : TensorProto::UINT8, {},
              std::vector{zero});
    for (NodeProto* reader : index_.readers_of(quantiser))
      set_inputs(*reader, {reader->input(0), scale, point});
    set_inputs(node, {node.input(0), scale, point});
  }

  void remove(const std::string& quantiser, float low, float high) {
    for (NodeProto* reader : index_.readers_of(quantiser)) turn_into(*reader, "Identity", {});
    turn_into_bounds(*index_.makers.at(quantiser), low, high);
  }

  /// The layer before it divides each channel by its peak, and what follows multiplies it again.
  void scale_channels(const std::string& quantiser, const std::vector<float>& peaks, float low,
                      float high) {
    divisors_[index_.makers.at(quantiser)->input(0)] = peaks;
    set_range(quantiser, low < 0 ? -1 : 0, 1);
    const std::string gains =
        store(quantiser + "_peaks", TensorProto::FLOAT, {std::ssize(peaks), 1, 1}, peaks);
    for (NodeProto* reader : index_.readers_of(quantiser)) {
      const std::string output = reader->output(0);
      reader->set_output(0, output + "/divided");
      onnx::GraphProto& next = following_[reader->output(0)];
      add_node(next, "Mul", {reader->output(0), gains}, output + "/multiplied");
      add_node(next, "Identity", {output + "/multiplied"}, output);
      turn_into_bounds(*next.mutable_node(1), low, high);
    }
  }

  void write_layer(const Node& layer, const std::vector<float>& shifts, bool is_float) {
    NodeProto& node = *index_.makers.at(layer.tensor);
    const NodeProto* old_kernel = index_.dequantiser(node, 1);
    if (old_kernel == nullptr) return;
    Weight bias = layer.weights[1];
    for (std::size_t channel = 0; channel < shifts.size(); ++channel)
      bias.values[channel] += shifts[channel];
    const bool has_bias = node.op_type() != "MatMul";
    // The graph's dense kernel is [out, in], which only a transposed Gemm takes as it is.
    if (node.op_type() == "Gemm") {
      node.clear_attribute();
      *node.add_attribute() = onnx::MakeAttribute("transB", std::int64_t{1});
    }
    const bool is_transposed = !has_bias || layer.op == Op::conv_transpose;
    const Shape swap = layer.op == Op::dense ? Shape{1, 0} : Shape{1, 0, 2, 3};
    Weight kernel =
        layer.op == Op::conv_transpose ? layer.weights[0].transposed(swap) : layer.weights[0];
    if (const auto peaks = divisors_.find(layer.tensor); peaks != divisors_.end()) {
      const Eigen::Map<const Vector> divisors(peaks->second.data(), std::ssize(peaks->second));
      for (Weight* weight : {&kernel, &bias})
        rows_of(*weight).array().colwise() /= divisors.array();
    }
    const std::string name = old_kernel->input(0);
    const NodeProto* input = index_.dequantiser(node, 0);
    const float input_scale =
        input != nullptr ? scalar_named(graph_, input->input(1)).value_or(0) : 0;

    std::vector<float> scales;
    if (!is_float) scales = divide_by_scales(kernel, bias, input_scale);
    if (is_transposed) kernel = kernel.transposed(swap);
    const auto* old_zero =
        old_kernel->input_size() > 2 ? constant_named(graph_, old_kernel->input(2)) : nullptr;
    const bool is_signed = old_zero != nullptr && old_zero->data_type() != TensorProto::UINT8;
    set_inputs(node,
               {node.input(0),
                is_float ? store(name, TensorProto::FLOAT, kernel.shape, kernel.values)
                         : whole_kernel(name, kernel, scales, is_transposed ? 1 : 0, is_signed)});
    if (!has_bias) return;
    if (is_float || input_scale == 0)
      return node.add_input(store(name + "_bias", TensorProto::FLOAT, bias.shape, bias.values));
    std::vector<std::int32_t> whole;
    whole.reserve(scales.size());
    for (float& scale : scales)
      whole.push_back(static_cast<std::int32_t>(
          std::lround(bias.values[whole.size()] / (scale *= input_scale))));
    node.add_input(dequantised({store(name + "_bias", TensorProto::INT32, bias.shape, whole),
                                store(name + "_bias_scale", TensorProto::FLOAT, bias.shape, scales),
                                store(name + "_bias_zero_point", TensorProto::INT32, bias.shape,
                                      std::vector<std::int32_t>(whole.size()))},
                               0));
  }

  /// Puts the new nodes first, since they take only constants, and drops what nothing needs.
  void finish() {
    google::protobuf::RepeatedPtrField<NodeProto>& nodes = *added_.mutable_node();
    for (const NodeProto& node : graph_.node()) {
      *nodes.Add() = node;
      if (node.output_size() > 0) nodes.MergeFrom(following_[node.output(0)].node());
    }
    std::set<std::string> needed;
    for (const auto& output : graph_.output()) needed.insert(output.name());
    const auto is_needed = [&](const std::string& name) { return needed.contains(name); };
    std::vector<const NodeProto*> kept;
    for (const NodeProto& node : std::views::reverse(nodes)) {
      if (std::ranges::none_of(node.output(), is_needed)) continue;
      needed.insert(node.input().begin(), node.input().end());
      kept.push_back(&node);
    }
    graph_.clear_node();
    for (const NodeProto* node : std::views::reverse(kept)) *graph_.add_node() = *node;
    const auto drop_unneeded = [&](auto& list) {
      list.erase(std::remove_if(list.begin(), list.end(),
                                [&](const auto& one) { return !is_needed(one.name()); }),
                 list.end());
    };
    drop_unneeded(*graph_.mutable_initializer());
    drop_unneeded(*graph_.mutable_input());
    graph_.clear_value_info();
  }

 private:
  /// Each row of the kernel gets a scale of its own, and is left in its steps.
  static std::vector<float> divide_by_scales(Weight& kernel, const Weight& bias,
                                             float input_scale) {
    Eigen::Map<Matrix> rows = rows_of(kernel);
    std::vector<float> scales;
    for (auto row : rows.rowwise()) {
      const float for_bias =
          input_scale > 0 ? std::abs(bias.values[scales.size()]) / (kLargestBias * input_scale) : 0;
      row /= scales.emplace_back(
          std::max({row.cwiseAbs().maxCoeff() / kLargestWeight, for_bias, 1e-12F}));
    }
    return scales;
  }

  std::string whole_kernel(const std::string& name, const Weight& steps,
                           const std::vector<float>& scales, std::int64_t axis, bool is_signed) {
    const int zero = is_signed ? 0 : 128;
    std::vector<std::uint8_t> bytes(steps.values.size());
    std::ranges::transform(steps.values, bytes.begin(), [&](float value) {
      return static_cast<std::uint8_t>(std::lround(value) + zero);
    });
    const auto type = is_signed ? TensorProto::INT8 : TensorProto::UINT8;
    const Shape channels{std::ssize(scales)};
    return dequantised({store(name, type, steps.shape, bytes),
                        store(name + "_scale", TensorProto::FLOAT, channels, scales),
                        store(name + "_zero_point", type, channels,
                              std::vector<std::uint8_t>(scales.size(), zero))},
                       axis);
  }

  std::string dequantised(const std::vector<std::string>& inputs, std::int64_t axis) {
    add_node(added_, "DequantizeLinear", inputs, inputs[0] + "_dequantized",
             {onnx::MakeAttribute("axis", axis)});
    return inputs[0] + "_dequantized";
  }

  /// Under a name like this that is still free.
  template <class Number>
  std::string store(std::string name, TensorProto::DataType type, const Shape& shape,
                    const std::vector<Number>& values) {
    do name += "_mended";
    while (index_.users.contains(name) || !stored_.insert(name).second);
    TensorProto& tensor = *graph_.add_initializer();
    tensor.set_name(name);
    tensor.set_data_type(type);
    tensor.mutable_dims()->Add(shape.begin(), shape.end());
    tensor.set_raw_data(values.data(), values.size() * sizeof(Number));
    return name;
  }

  static void set_inputs(NodeProto& node, const std::vector<std::string>& inputs) {
    node.mutable_input()->Assign(inputs.begin(), inputs.end());
  }

  void turn_into_bounds(NodeProto& node, float low, float high) {
    if (std::isinf(low)) return turn_into(node, "Identity", {});
    if (low == 0 && std::isinf(high)) return turn_into(node, "Relu", {});
    turn_into(node, "Clip",
              {store(node.output(0) + "_low", TensorProto::FLOAT, {}, std::vector{low}),
               store(node.output(0) + "_high", TensorProto::FLOAT, {}, std::vector{high})});
  }

  static void turn_into(NodeProto& node, const char* type, std::vector<std::string> further) {
    further.insert(further.begin(), node.input(0));
    set_inputs(node, further);
    node.set_op_type(type);
    node.clear_domain();
    node.clear_attribute();
  }

  onnx::GraphProto& graph_;
  OnnxIndex index_;
  onnx::GraphProto added_;
  std::map<std::string, onnx::GraphProto>
      following_;  ///< New nodes, by the tensor that they follow.
  std::map<std::string, std::vector<float>> divisors_;  ///< By layer.
  std::set<std::string> stored_;
};

}  // namespace

void apply_cure(const Cure& cure, const Graph& restored, onnx::ModelProto& model) {
  CureWriter writer(*model.mutable_graph());
  for (const auto& [quantiser, range] : cure.ranges)
    writer.set_range(quantiser, range[0], range[1]);
  for (const auto& [quantiser, bounds] : cure.removed) {
    const auto peaks = cure.channel_peaks.find(quantiser);
    peaks == cure.channel_peaks.end()
        ? writer.remove(quantiser, bounds[0], bounds[1])
        : writer.scale_channels(quantiser, peaks->second, bounds[0], bounds[1]);
  }
  for (const Node& node : restored.nodes()) {
    if (!is_layer(node) || node.tensor.empty()) continue;
    const auto shifts = cure.bias_shifts.find(node.tensor);
    writer.write_layer(node,
                       shifts == cure.bias_shifts.end() ? std::vector<float>() : shifts->second,
                       cure.float_layers.contains(node.tensor));
  }
  writer.finish();
}

}  // namespace faultline::oracle
