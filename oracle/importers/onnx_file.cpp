#include "oracle/importers/onnx_file.hpp"

#include <onnx/onnx_pb.h>

#include <fstream>
#include <functional>
#include <map>

#include "data/error.hpp"
#include "data/limits.hpp"
#include "data/text.hpp"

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
  Path path = data::resolve_beside(model, fields["location"]);
  if (std::error_code error; !std::filesystem::exists(path, error)) {
    throw InputError(
        model,
        fmt::format("its weights are in {}, which is missing", data::quote(fields["location"])),
        "Put that file beside the model.");
  }
  data::require_file(path);
  const auto size = static_cast<double>(std::filesystem::file_size(path));
  const double offset = data::parse_number(fields["offset"]).value_or(0);
  const double length = data::parse_number(fields["length"]).value_or(size - offset);
  if (offset < 0 || length < 0 || offset + length > size) {
    throw InputError(path, "truncated: it ends before the weights " + data::quote(tensor.name()),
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

}  // namespace

OnnxFile read_onnx_file(const Path& path) {
  OnnxFile file{.bytes = data::read_file(path, data::limits::kModelBytes)};
  onnx::ModelProto model = parse(file.bytes, path);
  std::uint64_t room = data::limits::kModelBytes - file.bytes.size();
  for_each_message<onnx::TensorProto>(model, [&](onnx::TensorProto& tensor) {
    if (tensor.data_location() != onnx::TensorProto::EXTERNAL) return;
    const Path source = fold_in(tensor, path, room);
    if (std::ranges::count(file.data_files, source) == 0) file.data_files.push_back(source);
  });
  for_each_message<onnx::NodeProto>(model, [&](const onnx::NodeProto& node) {
    if (node.op_type().starts_with("DynamicQuantize")) file.dynamic_quantisation = true;
  });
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
