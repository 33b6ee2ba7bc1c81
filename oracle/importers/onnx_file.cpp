#include "oracle/importers/onnx_file.hpp"

#include <onnx/onnx_pb.h>

#include <cstring>
#include <fstream>
#include <functional>
#include <map>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace faultline::oracle {
namespace {

using google::protobuf::Message;

/// Visits every message of one type by reflection, so no nested graph, function or attribute is
/// missed. Protobuf's parser bounds the depth.
template <class T>
void for_each_message(Message& message, const std::function<void(T&)>& visit) {
  if (message.GetDescriptor() == T::descriptor()) visit(static_cast<T&>(message));
  const auto* reflection = message.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection->ListFields(message, &fields);
  for (const auto* field : fields) {
    if (field->message_type() == nullptr) continue;
    if (!field->is_repeated())
      for_each_message(*reflection->MutableMessage(&message, field), visit);
    for (int i = 0; field->is_repeated() && i < reflection->FieldSize(message, field); ++i) {
      for_each_message(*reflection->MutableRepeatedMessage(&message, field, i), visit);
    }
  }
}

onnx::ModelProto parse(const std::string& bytes, const std::string& name) {
  onnx::ModelProto model;
  if (!model.ParseFromString(bytes) || model.graph().output_size() == 0 ||
      model.opset_import_size() == 0) {
    throw InputError(
        name, "truncated, or not an ONNX model",
        "Copy it again. A model is a Keras, ONNX or TorchScript file, or a model card.");
  }
  return model;
}

/// Reads a tensor's external data into it, and returns the file. `room` is what the limit leaves.
Path fold_in(onnx::TensorProto& tensor, const Path& model, std::uint64_t& room) {
  std::map<std::string, std::string> fields;
  for (const auto& entry : tensor.external_data()) fields[entry.key()] = entry.value();
  Path path = resolve_beside(model, fields["location"]);
  if (std::error_code error; !std::filesystem::exists(path, error)) {
    throw InputError(
        model, fmt::format("its weights are in {}, which is missing", quote(fields["location"])),
        "Put that file beside the model.");
  }
  require_file(path);
  const auto size = static_cast<double>(std::filesystem::file_size(path));
  const double offset = parse_number(fields["offset"]).value_or(0);
  const double length = parse_number(fields["length"]).value_or(size - offset);
  if (offset < 0 || length < 0 || offset + length > size) {
    throw InputError(path, "truncated: it ends before the weights " + quote(tensor.name()),
                     kCopyAgain);
  }
  if (length > static_cast<double>(room)) {
    throw InputError(model, "its weights are past the limit of 2 GiB",
                     "Run it through a card with `command =` (docs/models.md).");
  }
  std::string& bytes = *tensor.mutable_raw_data();
  bytes.resize(static_cast<std::size_t>(length));
  room -= bytes.size();
  if (!std::ifstream(path, std::ios::binary)
           .seekg(static_cast<std::streamoff>(offset))
           .read(bytes.data(), std::ssize(bytes))) {
    throw InputError(path, "cannot be read", "Check its permissions.");
  }
  tensor.clear_external_data();
  tensor.clear_data_location();
  return path;
}

/// The value of a constant of one float or byte.
std::optional<float> scalar_named(const onnx::GraphProto& graph, const std::string& name) {
  const onnx::TensorProto* tensor = nullptr;
  for (const onnx::TensorProto& weight : graph.initializer()) {
    if (weight.name() == name) tensor = &weight;
  }
  for (const onnx::NodeProto& node : graph.node()) {
    if (node.op_type() == "Constant" && node.attribute_size() == 1 && node.output_size() == 1 &&
        node.output(0) == name)
      tensor = &node.attribute(0).t();
  }
  if (tensor == nullptr) return {};
  const std::string& raw = tensor->raw_data();
  if (tensor->float_data_size() == 1) return tensor->float_data(0);
  if (float value = 0;
      tensor->data_type() == onnx::TensorProto::FLOAT && raw.size() == sizeof value) {
    std::memcpy(&value, raw.data(), sizeof value);
    return value;
  }
  const bool is_signed = tensor->data_type() == onnx::TensorProto::INT8;
  if (!is_signed && tensor->data_type() != onnx::TensorProto::UINT8) return {};
  if (tensor->int32_data_size() == 1) return tensor->int32_data(0);
  if (raw.size() != 1) return {};
  return is_signed ? static_cast<float>(static_cast<std::int8_t>(raw[0]))
                   : static_cast<float>(static_cast<std::uint8_t>(raw[0]));
}

/// From the node's inputs at `position` and after it.
std::optional<Quantisation> quantisation_at(const onnx::GraphProto& graph,
                                            const onnx::NodeProto& node, int position) {
  if (position < 1 || position >= node.input_size()) return {};
  const auto scale = scalar_named(graph, node.input(position));
  const bool has_zero = position + 1 < node.input_size() && !node.input(position + 1).empty();
  const auto zero_point = has_zero ? scalar_named(graph, node.input(position + 1)) : 0.0F;
  if (!scale || !zero_point || !(*scale > 0)) return {};
  return Quantisation{*scale, *zero_point};
}

bool only_moves_values(const onnx::NodeProto& node) {
  return is_one_of(node.op_type(),
                   {"Identity", "Reshape", "Transpose", "Flatten", "Squeeze", "Unsqueeze"});
}

/// Follows an input forwards to the node that reads its numbers.
std::optional<Quantisation> of_input(const onnx::GraphProto& graph, std::string name) {
  for (const onnx::NodeProto& node : graph.node()) {
    if (node.input_size() == 0 || node.output_size() == 0 || node.input(0) != name) continue;
    const std::string& type = node.op_type();
    if (type == "DequantizeLinear" || type == "QGemm" || type.starts_with("QLinear"))
      return quantisation_at(graph, node, 1);
    if (only_moves_values(node)) name = node.output(0);
  }
  return {};
}

/// Follows an output backwards to the node that made its numbers.
std::optional<Quantisation> of_output(const onnx::GraphProto& graph, std::string name) {
  for (int at = graph.node_size(); at-- > 0;) {
    const onnx::NodeProto& node = graph.node(at);
    if (node.input_size() == 0 || node.output_size() == 0 || node.output(0) != name) continue;
    const std::string& type = node.op_type();
    if (type == "QuantizeLinear") return quantisation_at(graph, node, 1);
    if (type == "QGemm" || type.starts_with("QLinear"))
      return quantisation_at(graph, node, type == "QLinearConv" ? 6 : node.input_size() - 2);
    if (only_moves_values(node)) name = node.input(0);
  }
  return {};
}

}  // namespace

OnnxFile read_onnx_file(const Path& path) {
  OnnxFile file{.bytes = read_file(path, limits::kModelBytes)};
  onnx::ModelProto model = parse(file.bytes, path);
  std::uint64_t room = limits::kModelBytes - file.bytes.size();
  for_each_message<onnx::TensorProto>(model, [&](onnx::TensorProto& tensor) {
    if (tensor.data_location() != onnx::TensorProto::EXTERNAL) return;
    const Path source = fold_in(tensor, path, room);
    if (std::ranges::count(file.data_files, source) == 0) file.data_files.push_back(source);
  });
  for_each_message<onnx::NodeProto>(model, [&](const onnx::NodeProto& node) {
    if (node.op_type().starts_with("DynamicQuantize")) file.dynamic_quantisation = true;
  });
  for (const onnx::ValueInfoProto& input : model.graph().input()) {
    if (const auto found = of_input(model.graph(), input.name()))
      file.quantisations[input.name()] = *found;
  }
  for (const onnx::ValueInfoProto& output : model.graph().output()) {
    if (const auto found = of_output(model.graph(), output.name()))
      file.quantisations[output.name()] = *found;
  }
  if (!file.data_files.empty()) file.bytes = model.SerializeAsString();
  return file;
}

void require_self_contained(const std::string& bytes, const std::string& name) {
  onnx::ModelProto model = parse(bytes, name);
  for_each_message<onnx::TensorProto>(model, [&](const onnx::TensorProto& tensor) {
    if (tensor.data_location() == onnx::TensorProto::EXTERNAL) {
      throw InputError(name, "one of its networks names another file, which is never read",
                       kCopyAgain);
    }
  });
}

}  // namespace faultline::oracle
