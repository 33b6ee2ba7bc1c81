#include "oracle/training/adam.hpp"

#include <ATen/ops/_fused_adamw.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/zeros.h>
#include <ATen/ops/zeros_like.h>
#include <c10/core/GradMode.h>

#include <cmath>

#include "data/error.hpp"
#include "data/ranks.hpp"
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

std::vector<float> values_of(const std::vector<at::Tensor>& tensors) {
  std::vector<float> values(size_of(tensors));
  for_each_part(tensors, values, [](const auto& tensor, const auto& part) { part.copy_(tensor); });
  return values;
}

void assign(const std::vector<at::Tensor>& tensors, std::vector<float>& values) {
  for_each_part(tensors, values, [](const auto& tensor, const auto& part) { tensor.copy_(part); });
}

}  // namespace

void keep(const TrainingState& state, const data::Journal& journal) {
  for (const auto& [name, tensors] : state) journal.put(name, values_of(tensors));
}

void restore(const TrainingState& state, const data::Journal& journal) {
  for (const auto& [name, tensors] : state) {
    std::vector<float> values = journal.floats(name);
    if (values.empty()) continue;
    journal.require(values.size() == size_of(tensors));
    assign(tensors, values);
  }
}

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
  if (!std::isfinite(loss.item().toDouble())) {
    throw InputError("training", "the loss is no longer a number", "Lower the learning rate.");
  }
  loss.backward();
  const c10::NoGradGuard no_gradients;
  std::vector<at::Tensor> gradients;
  for (const at::Tensor& parameter : parameters_) {
    at::Tensor gradient = std::exchange(parameter.mutable_grad(), {});
    gradients.push_back(gradient.defined() ? gradient : at::zeros_like(parameter));
  }
  if (data::ranks::count() > 1) {
    std::vector<float> values = values_of(gradients);
    data::ranks::average(values);
    assign(gradients, values);
  }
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
