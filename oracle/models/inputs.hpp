#pragma once

#include <string>
#include <vector>

#include "data/image_source.hpp"
#include "oracle/models/classifier.hpp"
#include "oracle/models/framing.hpp"
#include "oracle/models/model.hpp"

namespace faultline::oracle {

/// The data and the models that a command is given.
struct Inputs {
  /// The size at which images are edited for the models.
  [[nodiscard]] data::Framing framing() const { return framing_for(dataset, models); }
  /// One of the data's sets at that size.
  [[nodiscard]] data::ImageSource source(const data::ImageSet& set) const {
    return {set, dataset, framing()};
  }

  data::Dataset dataset;
  std::vector<Model> models;
};

/// The model's graph for images of this shape. Throws when it is a black box; `need` says what
/// cannot be done then.
Graph require_graph(const Model& model, data::ImageShape shape, const std::string& need);

std::vector<const Classifier*> classifiers_of(const std::vector<Model>& models);

}  // namespace faultline::oracle
