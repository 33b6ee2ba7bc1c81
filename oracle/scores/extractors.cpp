#include "oracle/scores/extractors.hpp"

#include <fmt/ranges.h>

#include "core/error.hpp"
#include "core/text.hpp"
#include "data/transforms.hpp"
#include "oracle/coverage/neurons.hpp"
#include "oracle/models/inputs.hpp"

namespace faultline::oracle {
namespace {

constexpr int kThumbnailSide = 32;

const NeuronLayer& chosen_layer(const std::vector<NeuronLayer>& layers, const std::string& asked) {
  if (asked.empty()) return feature_layer(layers);
  const int number = parse_whole(asked).value_or(0);
  if (number >= 1 && number <= std::ssize(layers)) return layers[number - 1];
  std::vector<std::string> names;
  names.reserve(layers.size());
  for (const NeuronLayer& layer : layers)
    names.push_back(fmt::format("{} ({})", layer.name, layer.size));
  throw InputError(
      "--layer", quote(asked) + " is not a valid value for layer",
      fmt::format("Give \"output\", or the number of one of: {}.", fmt::join(names, ", ")));
}

}  // namespace

Extractor model_extractor(const Model& model, data::ImageShape shape, const std::string& asked) {
  if (asked == "output") {
    return {"the output of " + model.title,
            [&model](data::ImageView images) { return model.raw_outputs(images); }};
  }
  NeuronGraph network(require_graph(model, shape, "only `--layer output` can be read"));
  NeuronLayer layer = chosen_layer(network.layers, asked);
  layer.first = 0;
  network.layers = {layer};
  return {fmt::format("layer {} of {}", layer.name, model.title),
          [probe = Probe(network, NeuronScaling::adapt, model.title)](data::ImageView images) {
            return probe.read(images).means;
          }};
}

Extractor thumbnail_extractor() {
  return {
      "thumbnails", [](data::ImageView images) {
        return data::to_planar(data::converted(images, data::fitted(images.shape, kThumbnailSide)));
      }};
}

}  // namespace faultline::oracle
