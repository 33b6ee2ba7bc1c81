#pragma once

#include <optional>

#include "oracle/graph/graph.hpp"

namespace faultline::oracle {

/// Whether a node is a convolution or a dense layer.
bool is_layer(const Node& node);

/// For each value, the nodes that take it.
std::vector<std::vector<Value>> users_of(const Graph& graph);

/// The `candidate` with the reference's weights in each layer that has a match there.
/// Normalisations that only the candidate has folded are folded. Nothing when the two are different
/// networks.
std::optional<Graph> with_reference_weights(Graph candidate, const Graph& reference);

}  // namespace faultline::oracle
