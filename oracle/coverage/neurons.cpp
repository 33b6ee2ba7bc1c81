#include "oracle/coverage/neurons.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <optional>

#include "data/transforms.hpp"
#include "oracle/graph/compose.hpp"

namespace faultline::oracle {
namespace {

/// Where a node's values come from: a layer, and the axis on which its neurons lie by now.
struct Source {
  std::size_t layer = 0;
  std::int64_t axis = 0;
};

bool works_value_by_value(Op op) {
  switch (op) {
    case Op::batch_norm:
    case Op::dropout:
    case Op::relu:
    case Op::leaky_relu:
    case Op::elu:
    case Op::clip:
    case Op::quantise:
    case Op::sigmoid:
    case Op::tanh:
    case Op::softplus:
    case Op::erf:
    case Op::sqrt:
    case Op::log:
    case Op::add:
    case Op::subtract:
    case Op::multiply:
    case Op::divide:
    case Op::maximum:
    case Op::minimum: return true;
    default: return false;
  }
}

class LayerFinder {
 public:
  explicit LayerFinder(const Graph& graph) : graph_(graph) {
    for (const Node& node : graph.nodes()) sources_.push_back(visit(node));
  }

  std::vector<NeuronLayer> layers;

 private:
  Source begin(const std::string& kind, const Node& node, std::int64_t axis) {
    layers.push_back({.name = fmt::format("{} {}", layers.size() + 1, kind),
                      .start = static_cast<Value>(sources_.size()),
                      .value = static_cast<Value>(sources_.size()),
                      .axis = axis,
                      .size = node.shape.at(axis)});
    return {layers.size() - 1, axis};
  }

  std::optional<Source> visit(const Node& node) {
    if (node.inputs.empty() || node.fixed) return {};
    switch (node.op) {
      case Op::conv:
      case Op::conv_transpose: return begin("conv", node, 0);
      case Op::dense: return begin("dense", node, std::ssize(node.shape) - 1);
      case Op::max_pool:
      case Op::average_pool: return begin("pool", node, 0);
      default: return works_value_by_value(node.op) ? extend(node) : follow(node);
    }
  }

  /// Through nodes that move or pool values.
  std::optional<Source> follow(const Node& node) {
    std::optional<Source> source = sources_[node.inputs[0]];
    if (!source) return {};
    const Shape before = graph_.shape(node.inputs[0]);
    if (node.op == Op::transpose) {
      source->axis = std::ranges::find(node.axes, source->axis) - node.axes.begin();
      return source;
    }
    if (node.op == Op::reshape) {
      // The neurons' axis survives when as many values lie before it.
      const std::int64_t leading = size_of({before.begin(), before.begin() + source->axis});
      for (auto extent = node.shape.begin(); extent != node.shape.end(); ++extent) {
        if (*extent == before[source->axis] && size_of({node.shape.begin(), extent}) == leading)
          return Source{source->layer, extent - node.shape.begin()};
      }
    }
    if ((node.op == Op::mean || node.op == Op::max) && before.size() == 3 &&
        node.axes.size() == 2 && std::ranges::count(node.axes, source->axis) == 0) {
      return begin("pool", node, source->axis);
    }
    return {};
  }

  std::optional<Source> extend(const Node& node) {
    std::optional<Source> source;
    std::size_t branches = 0;
    for (const Value input : node.inputs) {
      if (graph_.nodes()[input].op == Op::constant || graph_.shape(input) != node.shape) continue;
      const std::optional<Source>& other = sources_[input];
      if (!other || !source || other->layer != source->layer) ++branches;
      if (!source) source = other;
    }
    if (!source) return {};
    if (branches > 1 && node.op == Op::add) return begin("sum", node, source->axis);
    layers[source->layer].value = static_cast<Value>(sources_.size());
    layers[source->layer].axis = source->axis;
    return source;
  }

  const Graph& graph_;
  std::vector<std::optional<Source>> sources_;
};

/// Outputs: every neuron's mean; and what its scaling needs besides.
Graph probing_graph(const NeuronGraph& network, NeuronScaling scaling) {
  Graph graph = network.graph;
  Node means{.op = Op::concat, .axes = {0}};
  Node extras = means;
  for (const NeuronLayer& layer : network.layers) {
    const auto over_positions = [&](Op op, Value x) {
      Shape axes(graph.shape(x).size());
      std::iota(axes.begin(), axes.end(), 0);
      std::erase(axes, layer.axis);
      return axes.empty() ? x : reduced(graph, op, x, axes, false);
    };
    const auto greatest = [&](Value x) {
      return reduced(graph, Op::max, over_positions(Op::max, x), {0}, true);
    };
    const auto negated = [&] { return graph.affine(layer.value, -1, 0); };
    means.inputs.push_back(over_positions(Op::mean, layer.value));
    if (scaling == NeuronScaling::deepxplore) {
      extras.inputs.insert(extras.inputs.end(), {greatest(negated()), greatest(layer.value)});
    } else if (scaling == NeuronScaling::fuzzgan) {
      extras.inputs.push_back(
          over_positions(Op::mean, graph.combine(Op::maximum, layer.value, negated())));
    }
  }
  graph.replace_output(0, "means", graph.add(means));
  if (!extras.inputs.empty()) graph.add_output("extras", graph.add(extras));
  return graph;
}

}  // namespace

NeuronGraph::NeuronGraph(Graph classifier)
    : graph(std::move(classifier)), layers(LayerFinder(graph).layers) {
  const Value probabilities = graph.apply(Op::softmax, graph.outputs().at(0).second);
  layers.push_back({.name = fmt::format("{} softmax", layers.size() + 1),
                    .start = probabilities,
                    .value = probabilities,
                    .size = graph.shape(probabilities).at(0)});
  for (std::size_t i = 1; i < layers.size(); ++i)
    layers[i].first = layers[i - 1].first + layers[i - 1].size;
}

Probe::Probe(const NeuronGraph& network, NeuronScaling scaling, const std::string& name)
    : layers_(network.layers),
      scaling_(scaling),
      session_(std::make_shared<Session>(probing_graph(network, scaling), name)) {}

Activations Probe::read(data::ImageView images) const {
  if (images.count() == 0) return {Matrix(0, neuron_count()), Matrix(0, neuron_count()), {}};
  const std::vector<Matrix> outputs =
      run_in_pieces(images.count(), 128, [&](Index first, Index size) {
        return session_->run(data::to_planar(images.slice(first, size)));
      });
  Activations result{outputs[0], scaling_ == NeuronScaling::fuzzgan ? outputs[1] : outputs[0], {}};
  for (Index row = 0; row < result.means.rows(); ++row) {
    for (Index i = 0; i < std::ssize(layers_); ++i) {
      auto values = result.scaled.row(row).segment(layers_[i].first, layers_[i].size).array();
      const bool whole_tensor = scaling_ == NeuronScaling::deepxplore;
      const float low = whole_tensor ? -outputs[1](row, 2 * i) : values.minCoeff();
      const float high = whole_tensor ? outputs[1](row, 2 * i + 1) : values.maxCoeff();
      values = (values - low) / (high > low ? high - low : INFINITY);
    }
    result.means.row(row).tail(layers_.back().size).maxCoeff(&result.predictions.emplace_back());
  }
  return result;
}

}  // namespace faultline::oracle
