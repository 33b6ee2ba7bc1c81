#include "oracle/training/checkpoint.hpp"

#include <ATen/ops/flatten_dense_tensors.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/unflatten_dense_tensors.h>
#include <c10/core/GradMode.h>

#include "oracle/graph/torch_graph.hpp"

namespace faultline::oracle {

std::vector<float> flattened(const std::vector<at::Tensor>& tensors) {
  return to_weight(at::flatten_dense_tensors(tensors)).values;
}

void assign(const std::vector<at::Tensor>& tensors, std::vector<float>& values) {
  const c10::NoGradGuard no_gradients;
  const std::vector<at::Tensor> parts =
      at::unflatten_dense_tensors(at::from_blob(values.data(), {std::ssize(values)}), tensors);
  for (std::size_t i = 0; i < tensors.size(); ++i) tensors[i].copy_(parts[i]);
}

void keep(const TrainingState& state, const data::Journal& journal) {
  for (const auto& [name, tensors] : state) journal.put(name, flattened(tensors));
}

void restore(const TrainingState& state, const data::Journal& journal) {
  for (const auto& [name, tensors] : state) {
    std::vector<float> values = journal.floats(name);
    if (values.empty()) continue;
    journal.require(values.size() == flattened(tensors).size());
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

Matrix restored_rows(const data::Journal& journal, const std::string& name, Index columns) {
  const std::vector<float> values = journal.floats(name);
  return Matrix::Map(values.data(), std::ssize(values) / columns, columns);
}

}  // namespace faultline::oracle
