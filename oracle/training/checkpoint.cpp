#include "oracle/training/checkpoint.hpp"

#include <ATen/ops/from_blob.h>
#include <c10/core/GradMode.h>

#include "oracle/graph/torch_graph.hpp"

namespace faultline::oracle {

namespace {

/// Calls `visit(tensor, its place among the values)`.
template <class Visit>
void for_each_part(const std::vector<at::Tensor>& tensors, std::vector<float>& values,
                   Visit visit) {
  const c10::NoGradGuard no_gradients;
  float* next = values.data();
  for (const at::Tensor& tensor : tensors) {
    visit(tensor, at::from_blob(next, tensor.sizes(), at::kFloat));
    next += tensor.numel();
  }
}

std::size_t size_of(const std::vector<at::Tensor>& tensors) {
  std::size_t size = 0;
  for (const at::Tensor& tensor : tensors) size += tensor.numel();
  return size;
}

}  // namespace

std::vector<float> flattened(const std::vector<at::Tensor>& tensors) {
  std::vector<float> values(size_of(tensors));
  for_each_part(tensors, values, [](const auto& tensor, const auto& part) { part.copy_(tensor); });
  return values;
}

void assign(const std::vector<at::Tensor>& tensors, std::vector<float>& values) {
  for_each_part(tensors, values, [](const auto& tensor, const auto& part) { tensor.copy_(part); });
}

void keep(const TrainingState& state, const data::Journal& journal) {
  for (const auto& [name, tensors] : state) journal.put(name, flattened(tensors));
}

void restore(const TrainingState& state, const data::Journal& journal) {
  for (const auto& [name, tensors] : state) {
    std::vector<float> values = journal.floats(name);
    if (values.empty()) continue;
    journal.require(values.size() == size_of(tensors));
    assign(tensors, values);
  }
}

void keep(const Graph& graph, const data::Journal& journal) {
  if (journal.is_kept()) keep(TrainingState{{"weights", TorchGraph(graph).weights()}}, journal);
}

Graph restored(Graph graph, const data::Journal& journal) {
  const TorchGraph network(std::move(graph));
  restore({{"weights", network.weights()}}, journal);
  return network.snapshot();
}

}  // namespace faultline::oracle
