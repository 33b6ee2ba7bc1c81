#include "oracle/graph/function.hpp"

#include "core/error.hpp"
#include "oracle/graph/ort.hpp"

namespace faultline::oracle {
namespace {

class OnnxFunction final : public Function {
 public:
  OnnxFunction(const std::string& onnx_bytes, const std::string& name)
      : session_(ort::open(onnx_bytes, name)),
        input_names_(session_.GetInputNames()),
        output_name_(session_.GetOutputNames().at(0)) {
    const auto require_tensor = [&](const Ort::TypeInfo& info) {
      if (info.GetONNXType() != ONNX_TYPE_TENSOR)
        throw InputError(name, "it takes or gives something other than tensors",
                         "Export it with plain tensors.");
    };
    for (std::size_t i = 0; i < input_names_.size(); ++i) {
      const Ort::TypeInfo input = session_.GetInputTypeInfo(i);
      require_tensor(input);
      types_.push_back(input.GetTensorTypeAndShapeInfo().GetElementType());
      signature_.push_back(
          {{input.GetTensorTypeAndShapeInfo().GetShape(), {}}, !ort::is_real(types_.back())});
    }
    const Ort::TypeInfo output = session_.GetOutputTypeInfo(0);
    require_tensor(output);
    const auto type = output.GetTensorTypeAndShapeInfo().GetElementType();
    if (!ort::is_real(type) && !ort::is_byte(type))
      throw InputError(name, "its first output is neither real numbers nor bytes",
                       "Export it with a float32 output.");
  }

  [[nodiscard]] std::vector<Argument> signature() const override { return signature_; }

  [[nodiscard]] Weight call(std::span<const Argument> arguments) const override {
    try {
      std::vector<Ort::Value> inputs;
      std::vector<const char*> names;
      for (const auto& [tensor, is_whole] : arguments) {
        inputs.push_back(ort::to_tensor(tensor.values, tensor.shape, types_.at(names.size())));
        names.push_back(input_names_[names.size()].c_str());
      }
      const char* const output = output_name_.c_str();
      return ort::to_weight(session_.Run(Ort::RunOptions{nullptr}, names.data(), inputs.data(),
                                         inputs.size(), &output, 1)[0]);
    } catch (const Ort::Exception& error) {
      throw GraphError(error.what());
    }
  }

 private:
  mutable Ort::Session session_;
  std::vector<std::string> input_names_;
  std::string output_name_;
  std::vector<ONNXTensorElementDataType> types_;
  std::vector<Argument> signature_;
};

}  // namespace

std::unique_ptr<Function> onnx_function(const std::string& onnx_bytes, const std::string& name) {
  return std::make_unique<OnnxFunction>(onnx_bytes, name);
}

}  // namespace faultline::oracle
