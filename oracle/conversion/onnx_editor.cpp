#include "oracle/conversion/onnx_editor.hpp"

#include <onnx/version_converter/convert.h>

#include <algorithm>

#include "core/text.hpp"
#include "oracle/conversion/onnx_cure.hpp"
#include "oracle/conversion/onnx_index.hpp"
#include "oracle/importers/onnx_quantised.hpp"

namespace faultline::oracle {
namespace {

/// The first in which a weight may have a scale for each channel.
constexpr int kChannelScalesOpset = 13;

onnx::ModelProto in_qdq_form(std::string_view bytes) {
  onnx::ModelProto model;
  if (!model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
    throw GraphError("it is not an ONNX model");
  expand_quantised_operators(model);
  return model;
}

void raise_opset(onnx::ModelProto& model) {
  if (std::ranges::none_of(model.opset_import(), [](const auto& set) {
        return is_one_of(set.domain(), {"", "ai.onnx"}) && set.version() < kChannelScalesOpset;
      }))
    return;
  try {
    model = onnx::version_conversion::ConvertVersion(model, kChannelScalesOpset);
  } catch (const std::exception&) {
    throw GraphError("scales by channel need opset 13, and it cannot be raised to that");
  }
}

std::string without_end(std::string name, std::string_view end) {
  if (name.ends_with(end)) name.resize(name.size() - end.size());
  return name;
}

}  // namespace

struct OnnxEditor::State {
  explicit State(std::string_view bytes)
      : model(in_qdq_form(bytes)), index(*model.mutable_graph()) {}
  [[nodiscard]] const onnx::NodeProto& maker(const std::string& tensor) const {
    return *index.makers.at(tensor);
  }

  onnx::ModelProto model;
  OnnxIndex index;
};

OnnxEditor::OnnxEditor(std::string_view bytes) : state_(std::make_unique<State>(bytes)) {}
OnnxEditor::~OnnxEditor() = default;

std::string OnnxEditor::rounded_tensor(const std::string& quantiser) const {
  return without_end(state_->maker(quantiser).input(0), kBeforeRounding);
}

std::string OnnxEditor::float_tensor(const std::string& quantiser) const {
  return without_end(without_end(rounded_tensor(quantiser), "_QuantizeLinear_Input"), "_quantized");
}

std::string OnnxEditor::weight_name(const std::string& layer, int position) const {
  const onnx::NodeProto& node = state_->maker(layer);
  position = std::min(position, node.input_size() - 1);
  const onnx::NodeProto* source = state_->index.dequantiser(node, position);
  if (source == nullptr) return node.input(position);
  // Training with quantisers leaves float weights, which are rounded in the file.
  const bool is_rounded_there = state_->index.makers.contains(source->input(0)) &&
                                operator_of(source->input(0)) == "QuantizeLinear";
  return is_rounded_there ? rounded_tensor(source->input(0)) : source->input(0);
}

std::int64_t OnnxEditor::scale_count(const std::string& layer) const {
  const onnx::NodeProto* source = state_->index.dequantiser(state_->maker(layer), 1);
  const onnx::TensorProto* scale =
      source != nullptr ? constant_named(state_->model.graph(), source->input(1)) : nullptr;
  return scale == nullptr ? 0 : size_of({scale->dims().begin(), scale->dims().end()});
}

std::string OnnxEditor::operator_of(const std::string& tensor) const {
  return state_->maker(tensor).op_type();
}

std::vector<std::string> OnnxEditor::quantisers_like(const std::string& quantiser) const {
  std::vector<std::string> all;
  for (const onnx::NodeProto* user : state_->index.users_of(state_->maker(quantiser).input(1))) {
    if (user->op_type() == "QuantizeLinear") all.push_back(user->output(0));
  }
  return all;
}

bool OnnxEditor::can_scale_channels(const std::string& quantiser) const {
  const OnnxIndex& index = state_->index;
  const std::string& rounded = state_->maker(quantiser).input(0);
  return index.makers.contains(rounded) && operator_of(rounded) == "Conv" &&
         index.users_of(rounded).size() == 1 &&
         index.dequantiser(state_->maker(rounded), 1) != nullptr &&
         index.readers_of(quantiser) == index.users_of(quantiser);
}

std::set<std::string> OnnxEditor::float_nodes(const Cure& cure) const {
  const OnnxIndex& index = state_->index;
  std::set<std::string> names;
  const auto add = [&](const onnx::NodeProto& node) {
    names.insert(without_end(node.name(), "_quant"));
  };
  for (const std::string& layer : cure.float_layers) add(state_->maker(layer));
  for (const auto& [quantiser, bounds] : cure.removed) {
    if (const auto maker = index.makers.find(state_->maker(quantiser).input(0));
        maker != index.makers.end())
      add(*maker->second);
    for (const onnx::NodeProto* reader : index.readers_of(quantiser)) {
      for (const onnx::NodeProto* user : index.users_of(reader->output(0))) add(*user);
    }
  }
  names.erase("");
  return names;
}

std::string OnnxEditor::cured(const Cure& cure, const Graph& restored) const {
  onnx::ModelProto model = state_->model;
  raise_opset(model);
  apply_cure(cure, restored, model);
  return model.SerializeAsString();
}

}  // namespace faultline::oracle
