#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

#include "core/matrix.hpp"
#include "oracle/graph/graph.hpp"

namespace faultline::oracle {

/// Where all tensors are made. It is set once, at the start.
at::Device& compute_device();

/// A copy of the rows, as a tensor [N, shape...].
at::Tensor to_tensor(const Matrix& rows, Shape shape);
/// A copy of the tensor, a row per sample.
Matrix to_matrix(const at::Tensor& tensor);
at::Tensor to_tensor(const std::vector<int>& labels);
/// Copies that keep the shape.
at::Tensor from_weight(const Weight& weight);
Weight to_weight(const at::Tensor& tensor);

/// Runs a graph on LibTorch, with gradients. It owns a copy of the weights.
class TorchGraph {
 public:
  /// With `reduced_precision`, convolutions and dense layers compute in bfloat16.
  explicit TorchGraph(Graph graph, bool reduced_precision = false);

  /// The output of every node. In training, batch norm uses and updates batch statistics, and
  /// dropout acts.
  [[nodiscard]] std::vector<at::Tensor> trace(const at::Tensor& input, bool training = false) const;
  /// The graph's outputs, in float32.
  [[nodiscard]] std::vector<at::Tensor> forward(const at::Tensor& input,
                                                bool training = false) const;

  /// The output of one node, from the `values` of those before it.
  [[nodiscard]] at::Tensor run_node(Value value, const std::vector<at::Tensor>& values,
                                    bool training = false) const;

  /// The weights that training changes. They take gradients only after `set_trainable(true)`.
  [[nodiscard]] const std::vector<at::Tensor>& parameters() const { return parameters_; }
  void set_trainable(bool trainable);
  /// All of them, batch statistics included.
  [[nodiscard]] std::vector<at::Tensor> weights() const;

  /// Its structure, with the weights that it began with.
  [[nodiscard]] const Graph& graph() const { return graph_; }
  /// The graph with today's weights.
  [[nodiscard]] Graph snapshot() const;

 private:
  Graph graph_;
  at::ScalarType compute_type_;
  std::vector<std::vector<at::Tensor>> weights_;
  std::vector<at::Tensor> parameters_;
};

}  // namespace faultline::oracle
