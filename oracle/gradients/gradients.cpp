#include "oracle/gradients/gradients.hpp"

#include "oracle/graph/torch_graph.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline::oracle {

Gradients::Gradients(Graph classifier)
    : network_(std::move(classifier)), torch_(std::make_unique<TorchGraph>(network_.graph)) {}

Gradients::~Gradients() = default;

Matrix Gradients::slopes(const Matrix& pixels,
                         const std::function<Objective(const Matrix&)>& objective_of) const {
  if (pixels.rows() == 0) return pixels;
  passes_ += pixels.rows();
  const at::Tensor input = to_tensor(pixels, network_.graph.shape(Graph::kInput)).requires_grad_();
  const std::vector<at::Tensor> values = torch_->trace(input);
  const at::Tensor& logits = values[network_.graph.outputs()[0].second];
  const Objective objective = objective_of(to_matrix(logits));
  at::Tensor total = logits.mul(to_tensor(objective.logits, {objective.logits.cols()})).sum();
  for (const NeuronLayer& layer : network_.layers) {
    if (objective.neurons.size() == 0) break;
    const Matrix weights = objective.neurons.middleCols(layer.first, layer.size);
    if (weights.isZero(0)) continue;
    const at::Tensor means =
        values[layer.value].movedim(layer.axis + 1, -1).reshape({pixels.rows(), -1, layer.size});
    total = total.add(means.mean(1).mul(to_tensor(weights, {layer.size})).sum());
  }
  total.backward();
  return to_matrix(input.grad().nan_to_num(0, 0, 0));
}

Matrix Gradients::logits(const Matrix& pixels) const {
  return to_matrix(torch_->forward(to_tensor(pixels, network_.graph.shape(Graph::kInput)))[0]);
}

Matrix through_softmax(const Matrix& logits, const Matrix& weights) {
  const Matrix probabilities = log_softmax(logits).array().exp();
  return probabilities.cwiseProduct(weights.colwise() -
                                    probabilities.cwiseProduct(weights).rowwise().sum());
}

Matrix normalised(const Matrix& slopes) {
  Matrix result = slopes;
  for (auto row : result.rowwise()) {
    // A confident model's slopes are tiny, and their squares would vanish.
    const float length = row.stableNorm();
    if (length > 1e-30F) row *= std::sqrt(static_cast<float>(row.size())) / length;
  }
  return result;
}

}  // namespace faultline::oracle
