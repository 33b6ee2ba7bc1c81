#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "gan/targets.hpp"
#include "oracle/graph/torch_graph.hpp"

namespace faultline::gan {

/// One batch of the generator's work, as a loss term sees it.
class GeneratedBatch {
 public:
  /// `pixels` are [N, C, H, W] in [0, 1], and gradients flow through them to the generator.
  GeneratedBatch(at::Tensor pixels, std::vector<int> asked_classes,
                 std::vector<Target> asked_targets, at::Tensor real_pixels = {})
      : classes(std::move(asked_classes)),
        targets(std::move(asked_targets)),
        real(std::move(real_pixels)),
        pixels_(std::move(pixels)) {}

  [[nodiscard]] const at::Tensor& pixels() const { return pixels_; }
  [[nodiscard]] at::Tensor labels() const { return oracle::to_tensor(classes); }
  /// One node of a network on these images, in float32. A network runs once for all the terms.
  at::Tensor value_of(const oracle::TorchGraph& network, oracle::Value value) {
    std::vector<at::Tensor>& trace = traces_[&network];
    if (trace.empty()) trace = network.trace(pixels_);
    return trace.at(value).to(at::kFloat);
  }
  at::Tensor output_of(const oracle::TorchGraph& network, std::size_t position) {
    return value_of(network, network.graph().outputs().at(position).second);
  }

  std::vector<int> classes;
  std::vector<Target> targets;  ///< Empty for a plain generator.
  at::Tensor real;              ///< Real images of the same classes.

 private:
  at::Tensor pixels_;
  std::map<const oracle::TorchGraph*, std::vector<at::Tensor>> traces_;
};

/// An addition to the generator's adversarial loss.
class LossTerm {
 public:
  virtual ~LossTerm() = default;
  /// A scalar.
  virtual at::Tensor loss(GeneratedBatch& generated) = 0;
};

std::shared_ptr<LossTerm> term_of(std::function<at::Tensor(GeneratedBatch&)> function);

struct WeightedTerm {
  std::string name;
  double weight = 0;
  std::shared_ptr<LossTerm> term;
};

}  // namespace faultline::gan
