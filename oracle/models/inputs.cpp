#include "oracle/models/inputs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/error.hpp"

namespace faultline::oracle {

Graph require_graph(const Model& model, data::ImageShape shape, const std::string& need) {
  try {
    return model.graph(shape);
  } catch (const GraphError& reason) {
    throw InputError(model.card.source,
                     fmt::format("it is a black box, so {} ({})", need, reason.what()),
                     "Give its float form as a Keras, ONNX or TorchScript file.");
  }
}

std::vector<const Classifier*> classifiers_of(const std::vector<Model>& models) {
  std::vector<const Classifier*> pointers(models.size());
  std::ranges::transform(models, pointers.begin(), [](const Model& model) { return &model; });
  return pointers;
}

}  // namespace faultline::oracle
