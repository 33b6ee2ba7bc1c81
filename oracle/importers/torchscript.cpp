#include "oracle/importers/torchscript.hpp"

#include <c10/core/GradMode.h>
#include <torch/csrc/jit/runtime/graph_executor.h>
#include <torch/csrc/jit/serialization/import.h>

#include "data/error.hpp"
#include "data/text.hpp"
#include "oracle/graph/torch_graph.hpp"
#include "oracle/importers/torch_recorder.hpp"

namespace faultline::oracle {
namespace {

/// LibTorch's messages hold whole stack traces; this is the line that says what went wrong.
std::string gist(const std::exception& error) {
  const auto* own = dynamic_cast<const c10::Error*>(&error);
  const std::vector<std::string> lines =
      data::split(own != nullptr ? own->what_without_backtrace() : error.what(), "\n");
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

}  // namespace

struct TorchScript::State {
  Path path;
  torch::jit::Module module;

  std::vector<at::Tensor> forward(const at::Tensor& input) {
    const c10::NoGradGuard no_gradients;
    // The optimiser changes the arithmetic after a few calls, and hides operators from `record`.
    const torch::jit::GraphOptimizerEnabledGuard unoptimised(false);
    std::vector<at::Tensor> outputs;
    try {
      collect(module.forward({input}), outputs);
    } catch (const std::exception& error) {
      throw InputError(path, "it fails to run: " + gist(error),
                       "Check that it takes one batch of images, or state its `resize` and "
                       "`layout` in a model card.");
    }
    return outputs;
  }
};

TorchScript::TorchScript(const Path& path) : state_(std::make_shared<State>()) {
  state_->path = path;
  try {
    state_->module = torch::jit::load(path, at::kCPU);
    state_->module.eval();
  } catch (const std::exception& error) {
    throw InputError(
        path, "LibTorch cannot load it: " + gist(error),
        "Copy it again, or export it with torch.onnx.export(model, example, \"model.onnx\").");
  }
}

std::vector<Matrix> TorchScript::run(const Matrix& rows, const Shape& shape) const {
  std::vector<Matrix> outputs;
  for (const at::Tensor& output : state_->forward(to_tensor(rows, shape))) {
    const bool per_row = rows.rows() == 1 || (output.dim() > 0 && output.size(0) == rows.rows());
    outputs.push_back(per_row && output.numel() > 0 ? to_matrix(output.reshape({rows.rows(), -1}))
                                                    : Matrix(rows.rows(), 0));
  }
  return outputs;
}

Graph TorchScript::record(const Shape& shape, Index batch) const {
  return record_graph(to_tensor(Matrix::Zero(batch, size_of(shape)), shape),
                      [&](const at::Tensor& input) { return state_->forward(input); });
}

}  // namespace faultline::oracle
