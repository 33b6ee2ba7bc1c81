#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "oracle/coverage/neurons.hpp"

namespace faultline::oracle {

class TorchGraph;

/// A weighted sum of a model's logits and of its neurons' means, a row of weights per image.
struct Objective {
  Matrix logits;
  Matrix neurons;  ///< May be empty.
};

/// A model's gradients in the pixels. Any number of threads may use it.
class Gradients {
 public:
  explicit Gradients(Graph classifier);
  ~Gradients();
  Gradients(const Gradients&) = delete;
  Gradients& operator=(const Gradients&) = delete;

  /// The slopes of the objective that `objective_of` makes from the logits. Pixels are planar, in
  /// [0, 1].
  [[nodiscard]] Matrix slopes(
      const Matrix& pixels,
      const std::function<Objective(const Matrix& logits)>& objective_of) const;

  [[nodiscard]] Matrix logits(const Matrix& pixels) const;

  [[nodiscard]] const NeuronGraph& network() const { return network_; }
  /// How many images have been run forwards and backwards.
  [[nodiscard]] std::int64_t passes() const { return passes_; }

 private:
  NeuronGraph network_;
  std::unique_ptr<const TorchGraph> torch_;
  mutable std::atomic<std::int64_t> passes_ = 0;
};

/// The weights on the logits that stand for these weights on the probabilities.
Matrix through_softmax(const Matrix& logits, const Matrix& weights);

/// Each row over its root mean square.
Matrix normalised(const Matrix& slopes);

}  // namespace faultline::oracle
