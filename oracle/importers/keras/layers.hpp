#pragma once

#include <nlohmann/json.hpp>

#include <string>
#include <vector>

#include "oracle/graph/graph.hpp"

namespace faultline::oracle::keras {

using Json = nlohmann::json;

/// A Keras tensor. When `planar`, Keras sees [H, W, C] where the graph holds [C, H, W].
struct Tensor {
  Value value = Graph::kInput;
  bool planar = false;
};

/// One call of a layer that is no model.
struct LayerCall {
  std::string kind;  ///< Its class, such as "Conv2D".
  const Json& config;
  std::vector<Tensor> inputs;  ///< Plain numbers among the arguments are constants of the graph.
  std::vector<Weight> weights;
  int keras_major = 3;
};

Tensor add_layer(Graph& graph, LayerCall call);

/// From a number, or from lists within lists of which only the innermost has several numbers.
Weight to_constant(const Json& node);

/// The tensor with its axes in the order in which Keras sees them.
Value in_keras_order(Graph& graph, Tensor tensor);

}  // namespace faultline::oracle::keras
