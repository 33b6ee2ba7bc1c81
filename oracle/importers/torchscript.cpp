#include "oracle/importers/torchscript.hpp"

#include <c10/core/GradMode.h>
#include <torch/csrc/jit/runtime/graph_executor.h>
#include <torch/csrc/jit/serialization/import.h>

#include "core/error.hpp"
#include "core/text.hpp"
#include "oracle/graph/torch_graph.hpp"
#include "oracle/importers/torch_recorder.hpp"

namespace faultline::oracle {
namespace {

/// LibTorch's messages hold whole stack traces; this is the line that says what went wrong.
std::string error_line(const std::exception& error) {
  const auto* own = dynamic_cast<const c10::Error*>(&error);
  const std::vector<std::string> lines =
      split(own != nullptr ? own->what_without_backtrace() : error.what(), "\n");
  const auto named = std::find_if(lines.rbegin(), lines.rend(), [](const std::string& line) {
    return line.find("Error: ") != std::string::npos;
  });
  return lines.empty() ? "no reason is given"
                       : (named != lines.rend() ? *named : lines[0]).substr(0, 300);
}

void collect(const c10::IValue& value, std::vector<at::Tensor>& tensors) {
  if (value.isTensor()) {
    if (value.toTensor().is_floating_point()) tensors.push_back(value.toTensor());
  } else if (value.isTuple()) {
    for (const c10::IValue& part : value.toTupleRef().elements()) collect(part, tensors);
  } else if (value.isList()) {
    for (const c10::IValue& part : value.toListRef()) collect(part, tensors);
  } else if (value.isGenericDict()) {
    for (const auto& entry : value.toGenericDict()) collect(entry.value(), tensors);
  }
}

/// Tracing writes the name of its GPU into the code, where loading does not change it.
void move_code(torch::jit::Block& block, at::Device device) {
  using c10::attr::value;
  for (torch::jit::Node* node : block.nodes()) {
    for (torch::jit::Block* inner : node->blocks()) move_code(*inner, device);
    if (node->kind() == c10::prim::Constant && node->hasAttribute(value) &&
        node->kindOf(value) == torch::jit::AttributeKind::s &&
        (node->s(value) == "cuda" || node->s(value).starts_with("cuda:")))
      node->s_(value, device.str());
  }
}

/// That of its weights, which is half after `.half()`.
at::ScalarType input_type(const torch::jit::Module& module) {
  for (const at::Tensor& weight : module.parameters()) {
    if (weight.is_floating_point()) return weight.scalar_type();
  }
  return at::kFloat;
}

torch::jit::Module load(const Path& path, at::Device device) {
  try {
    torch::jit::Module module = torch::jit::load(path, device);
    module.eval();
    for (const torch::jit::Module& part : module.modules()) {
      for (const torch::jit::Method& method : part.get_methods())
        move_code(*method.graph()->block(), device);
    }
    return module;
  } catch (const std::exception& error) {
    throw InputError(
        path, "LibTorch cannot load it: " + error_line(error),
        "Copy it again, or export it with torch.onnx.export(model, example, \"model.onnx\").");
  }
}

std::vector<at::Tensor> outputs_of(torch::jit::Module& module, std::vector<c10::IValue> inputs) {
  const c10::NoGradGuard no_gradients;
  // The optimiser changes the arithmetic after a few calls, and hides operators from `record`.
  const torch::jit::GraphOptimizerEnabledGuard unoptimised(false);
  std::vector<at::Tensor> outputs;
  collect(module.forward(std::move(inputs)), outputs);
  return outputs;
}

class TorchScriptFunction final : public Function {
 public:
  explicit TorchScriptFunction(const Path& path) : module_(load(path, compute_device())) {}

  [[nodiscard]] std::vector<Argument> signature() const override { return {}; }

  [[nodiscard]] Weight call(std::span<const Argument> arguments) const override {
    std::vector<c10::IValue> inputs;
    for (const auto& [tensor, is_whole] : arguments)
      inputs.emplace_back(from_weight(tensor).to(is_whole ? at::kLong : at::kFloat));
    try {
      const std::vector<at::Tensor> outputs = outputs_of(module_, std::move(inputs));
      if (outputs.empty()) throw GraphError("it returns no tensor of real numbers");
      return to_weight(outputs[0]);
    } catch (const std::exception& error) {
      throw GraphError(error_line(error));
    }
  }

 private:
  mutable torch::jit::Module module_;
};

}  // namespace

struct TorchScript::State {
  Path path;
  torch::jit::Module module;

  std::vector<at::Tensor> forward(const at::Tensor& input) {
    try {
      return outputs_of(module, {input.to(input_type(module))});
    } catch (const std::exception& error) {
      throw InputError(path, "it fails to run: " + error_line(error),
                       "Check that it takes one batch of images, or state its `resize` and "
                       "`layout` in a model card.");
    }
  }
};

TorchScript::TorchScript(const Path& path)
    : state_(std::make_shared<State>(State{path, load(path, at::kCPU)})) {}

std::vector<Matrix> TorchScript::run(const Matrix& rows, const Shape& shape) const {
  std::vector<Matrix> outputs;
  for (const at::Tensor& output : state_->forward(to_tensor(rows, shape).cpu())) {
    const bool per_row = rows.rows() == 1 || (output.dim() > 0 && output.size(0) == rows.rows());
    outputs.push_back(per_row && output.numel() > 0 ? to_matrix(output.reshape({rows.rows(), -1}))
                                                    : Matrix(rows.rows(), 0));
  }
  return outputs;
}

Graph TorchScript::record(const Shape& shape, Index batch, BatchAxis axis) const {
  return record_graph(to_tensor(Matrix::Zero(batch, size_of(shape)), shape).cpu(), axis,
                      [&](const at::Tensor& input) { return state_->forward(input); });
}

std::unique_ptr<Function> torchscript_function(const Path& path) {
  return std::make_unique<TorchScriptFunction>(path);
}

}  // namespace faultline::oracle
