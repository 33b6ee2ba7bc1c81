#pragma once

#include <vector>

#include "data/dataset.hpp"
#include "oracle/models/model.hpp"

namespace faultline::oracle {

enum class Purpose : std::uint8_t {
  /// The model must have the data's classes, and do better than chance on them.
  testing,
  /// Likewise for the first model. The others are to replace it, so they are fed and read as it is,
  /// unless their users state otherwise, and they may be broken in any way.
  replacing,
  /// A card is taken at its word, the images need no labels, and the model may have more classes.
  predicting
};

/// Opens the models, and works out from the labelled images what the cards leave open.
/// docs/models.md gives the rules.
std::vector<Model> load_models(const std::vector<Card>& cards, const data::Dataset& dataset,
                               Purpose purpose = Purpose::testing);

}  // namespace faultline::oracle
