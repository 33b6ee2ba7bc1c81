#pragma once

#include <functional>
#include <string>
#include <vector>

#include "data/images.hpp"
#include "oracle/graph/graph.hpp"

namespace faultline::oracle::keras {

/// Where a layer stands in its model, at one level of nesting.
struct LayerPlace {
  std::string name;
  std::string kind;
  int earlier_of_kind = 0;  ///< How many layers of its class are listed before it.
};
/// From the outermost model inwards.
using LayerPath = std::vector<LayerPlace>;

struct SavedModel {
  std::string name;    ///< For messages.
  std::string config;  ///< The architecture, as JSON.
  int keras_major = 3;
  /// A layer's weights in Keras's order and layout; none when the file has none for it.
  std::function<std::vector<Weight>(const LayerPath&)> weights;
};

/// The graph of a Sequential or functional model. Its input is laid out as Keras has it; `images`
/// supplies the extents that the model leaves open.
Graph build_graph(const SavedModel& model, data::ImageShape images);

}  // namespace faultline::oracle::keras
