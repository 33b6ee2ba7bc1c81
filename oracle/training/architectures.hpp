#pragma once

#include <string>
#include <vector>

#include "oracle/training/layers.hpp"

namespace faultline::oracle {

std::vector<std::string> architecture_names();

/// An untrained classifier from pixels in [0, 1], laid out [C, H, W], to "logits".
Graph make_classifier(const std::string& architecture, data::ImageShape shape, int class_count,
                      const Random& random);

}  // namespace faultline::oracle
