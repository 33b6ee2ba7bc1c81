#pragma once

#include "core/monitor.hpp"
#include "data/results/explanation.hpp"
#include "oracle/models/model.hpp"

/// Why a converted model answers otherwise than its reference. docs/quantised.md gives the method.
namespace faultline::oracle {

struct Explanation {
  double divergence = 0;
  std::vector<Cause> causes;
  std::vector<LayerError> errors;
};

/// Nothing for two different networks. Each of the `most` likeliest causes is undone, at the cost
/// of a pass of the images. Throws when either model has no graph.
std::optional<Explanation> find_causes(const Model& reference, const Model& candidate,
                                       data::ImageView images, std::size_t most, Monitor& monitor);

}  // namespace faultline::oracle
