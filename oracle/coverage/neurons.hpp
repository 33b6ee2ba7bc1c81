#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "data/images.hpp"
#include "oracle/graph/session.hpp"

namespace faultline::oracle {

/// A layer's neurons are its channels or units. Neurons are numbered through all layers in order.
struct NeuronLayer {
  std::string name;
  Value start = 0;  ///< The node that begins it.
  Value value = 0;
  std::int64_t axis = 0;  ///< The axis of `value` along which the neurons lie.
  Index first = 0;
  Index size = 0;
};

/// A classifier's graph from pixels to logits, with its layers of neurons.
///
/// One rule serves every file format. A layer begins at each convolution, dense layer, pooling and
/// sum of branches, and takes in the normalisation and activation that follow. The last layer is
/// the probabilities. So LeNet-1 has 52 neurons, as in DeepXplore.
struct NeuronGraph {
  explicit NeuronGraph(Graph classifier);
  [[nodiscard]] Index neuron_count() const { return layers.back().first + layers.back().size; }

  Graph graph;
  std::vector<NeuronLayer> layers;
};

/// The last layer before the logits.
inline const NeuronLayer& feature_layer(const std::vector<NeuronLayer>& layers) {
  return layers[std::max<std::size_t>(3, layers.size()) - 3];
}

/// How a neuron's value is brought to 0..1 within its layer, for one image.
enum class NeuronScaling : std::uint8_t {
  fuzzgan,     ///< Mean absolute value of each channel, then min-max over the neurons.
  deepxplore,  ///< Min-max over the layer's whole tensor, then the mean of each channel.
  adapt        ///< Mean of each channel, then min-max over the neurons.
};
inline constexpr std::array<std::string_view, 3> kNeuronScalingNames{"fuzzgan", "deepxplore",
                                                                     "adapt"};

/// A row per image.
struct Activations {
  Matrix means;   ///< Each neuron's plain mean.
  Matrix scaled;  ///< 0 throughout a layer whose values are all equal.
  std::vector<int> predictions;
};

/// Reads a model's neurons, in batches. Any number of threads may use it.
class Probe {
 public:
  /// `name` is for messages.
  Probe(const NeuronGraph& network, NeuronScaling scaling, const std::string& name);

  [[nodiscard]] Activations read(data::ImageView images) const;
  [[nodiscard]] const std::vector<NeuronLayer>& layers() const { return layers_; }
  [[nodiscard]] Index neuron_count() const { return layers_.back().first + layers_.back().size; }

 private:
  std::vector<NeuronLayer> layers_;
  NeuronScaling scaling_;
  std::shared_ptr<const Session> session_;
};

}  // namespace faultline::oracle
