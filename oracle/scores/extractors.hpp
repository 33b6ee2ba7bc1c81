#pragma once

#include <string>

#include "oracle/models/model.hpp"
#include "oracle/scores/set_scores.hpp"

namespace faultline::oracle {

/// The features in which a set is scored.
struct Extractor {
  std::string name;
  Features features;
};

/// `asked` is "output", a layer's number from 1, or empty for the last hidden layer. Keeps a
/// reference to the model.
Extractor model_extractor(const Model& model, data::ImageShape shape, const std::string& asked);
Extractor thumbnail_extractor();

}  // namespace faultline::oracle
