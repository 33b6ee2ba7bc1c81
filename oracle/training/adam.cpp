#include "oracle/training/adam.hpp"

#include <ATen/ops/_fused_adamw.h>
#include <ATen/ops/zeros.h>
#include <ATen/ops/zeros_like.h>
#include <c10/core/GradMode.h>

#include <cmath>
#include <utility>

#include "core/error.hpp"
#include "core/ranks.hpp"
#include "oracle/graph/torch_graph.hpp"
#include "oracle/training/checkpoint.hpp"

namespace faultline::oracle {

Adam::Adam(std::vector<at::Tensor> parameters, double beta1, double beta2, double weight_decay)
    : parameters_(std::move(parameters)),
      steps_(at::zeros({}, compute_device())),
      beta1_(beta1),
      beta2_(beta2),
      weight_decay_(weight_decay) {
  for (const at::Tensor& parameter : parameters_) {
    means_.push_back(at::zeros_like(parameter));
    squares_.push_back(at::zeros_like(parameter));
  }
}

void Adam::minimise(const at::Tensor& loss, double rate) {
  const std::vector<at::Tensor> gradients = gradients_of(loss);
  if (ranks::count() > 1) {
    std::vector<float> values = flattened(gradients);
    ranks::average(values);
    assign(gradients, values);
  }
  step(gradients, rate);
}

std::vector<at::Tensor> Adam::gradients_of(const at::Tensor& loss) const {
  if (!std::isfinite(loss.item().toDouble()))
    throw InputError("training", "the loss is no longer a number", "Lower the learning rate.");
  loss.backward();
  std::vector<at::Tensor> gradients;
  for (const at::Tensor& parameter : parameters_) {
    const at::Tensor gradient = std::exchange(parameter.mutable_grad(), {});
    gradients.push_back(gradient.defined() ? gradient : at::zeros_like(parameter));
  }
  return gradients;
}

void Adam::step(const std::vector<at::Tensor>& gradients, double rate) {
  const c10::NoGradGuard no_gradients;
  steps_.add_(1);
  at::_fused_adamw_(parameters_, gradients, means_, squares_, {},
                    std::vector(parameters_.size(), steps_), rate, beta1_, beta2_, weight_decay_,
                    1e-8, false, false);
}

std::vector<at::Tensor> Adam::state() const {
  std::vector<at::Tensor> all = means_;
  all.insert(all.end(), squares_.begin(), squares_.end());
  all.push_back(steps_);
  return all;
}

}  // namespace faultline::oracle
