#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

namespace faultline::oracle {

/// AdamW on LibTorch's fused kernel, which `torch::optim` does not use.
class Adam {
 public:
  Adam(std::vector<at::Tensor> parameters, double beta1, double beta2, double weight_decay = 0);

  /// Back-propagates `loss`, averages the gradients over the ranks, and takes one step. Throws when
  /// the loss is not finite.
  void minimise(const at::Tensor& loss, double rate);
  /// Its first part and its last, for a training whose ranks exchange no gradients.
  [[nodiscard]] std::vector<at::Tensor> gradients_of(const at::Tensor& loss) const;
  void step(const std::vector<at::Tensor>& gradients, double rate);

  /// All that it has learnt about the gradients.
  [[nodiscard]] std::vector<at::Tensor> state() const;

 private:
  std::vector<at::Tensor> parameters_;
  std::vector<at::Tensor> means_;
  std::vector<at::Tensor> squares_;
  at::Tensor steps_;
  double beta1_;
  double beta2_;
  double weight_decay_;
};

}  // namespace faultline::oracle
