#pragma once

#include <string>

#include "oracle/importers/keras/layers.hpp"

namespace faultline::oracle::keras {

/// One of Keras's own activations, with its default arguments. Throws for any other name.
Tensor activated(Graph& graph, Tensor tensor, const std::string& name, int keras_major);

}  // namespace faultline::oracle::keras
