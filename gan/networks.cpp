#include "gan/networks.hpp"

#include <algorithm>
#include <ranges>

#include "core/error.hpp"
#include "oracle/graph/compose.hpp"
#include "oracle/models/own_network.hpp"
#include "oracle/training/layers.hpp"

namespace faultline::gan {
namespace {

using oracle::Layers;
using oracle::Op;

/// How often the image is halved to reach 8 pixels a side.
int halvings(data::ImageShape shape) {
  int count = 1;
  while (std::max(shape.height, shape.width) > 8 << count) ++count;
  return count;
}

}  // namespace

oracle::Graph make_generator(const NetworkSizes& sizes, const Random& random) {
  const int steps = halvings(sizes.image) + (sizes.is_deep ? 1 : 0);
  const int channels = (sizes.is_deep ? 2 : 1) * sizes.width;
  const auto coarse = [&](int side) -> std::int64_t { return (side + (1 << steps) - 1) >> steps; };
  const oracle::Shape seed{channels, coarse(sizes.image.height), coarse(sizes.image.width)};
  Layers net({sizes.latent + sizes.class_count}, random);
  // A lone 1 would be drowned by the latent vector.
  oracle::Weight gains = oracle::Weight::filled(net.shape(), 3);
  std::fill_n(gains.values.begin(), sizes.latent, 1);
  net.add({.op = Op::multiply, .inputs = {net.graph.constant(gains)}});
  net.dense(256)
      .batch_norm()
      .relu()
      .dense(oracle::size_of(seed))
      .add({.op = Op::reshape, .shape = seed});
  for (int step = 1; step <= steps; ++step) {
    net.batch_norm().relu().upsample(step < steps ? std::max(8, channels >> step)
                                                  : sizes.image.channels);
  }
  if (const oracle::Shape generated = net.shape(); generated != oracle::planar_shape(sizes.image)) {
    net.add({.op = Op::pad,
             .axes = {0, 0, 0, 0, sizes.image.height - generated[1],
                      sizes.image.width - generated[2]}});
  }
  return net.output("logits").graph;
}

oracle::Graph with_spread(oracle::Graph generator, int latent, float spread) {
  const auto gains = std::ranges::find(generator.nodes(), Op::constant, &oracle::Node::op) -
                     generator.nodes().begin();
  std::vector<float>& values = generator.weight_values(static_cast<oracle::Value>(gains), 0);
  std::fill_n(values.begin(), std::min<std::size_t>(latent, values.size()), spread);
  return generator;
}

oracle::Graph ending_in_pixels(oracle::Graph generator) {
  generator.replace_output(0, "pixels",
                           generator.apply(Op::sigmoid, generator.outputs()[0].second));
  return generator;
}

oracle::Graph ending_in_logits(const oracle::Graph& stored) {
  oracle::Graph graph(stored.shape(oracle::Graph::kInput));
  const oracle::Node& last = stored.nodes()[stored.outputs().at(0).second];
  graph.add_output("logits", graph.append(stored, oracle::Graph::kInput, last.inputs.at(0)));
  return graph;
}

oracle::Graph with_target_inputs(const oracle::Graph& stored, const TargetEncoding& encoding) {
  const std::int64_t width = stored.shape(oracle::Graph::kInput).at(0);
  oracle::Graph graph({width + encoding.input_size()});
  const auto inputs = [&](std::int64_t first, std::int64_t size) {
    return oracle::sliced(graph, oracle::Graph::kInput, 0, first, first + size, 1);
  };
  std::vector<oracle::Value> copies{inputs(0, width)};
  std::int64_t target_size = encoding.input_size();
  for (oracle::Node node : stored.nodes() | std::views::drop(1)) {
    for (oracle::Value& input : node.inputs) input = copies[input];
    node.name.clear();
    copies.push_back(graph.add(node));
    if (node.op != Op::dense || target_size == 0) continue;
    // Adam moves all weights alike, so a large input is learnt sooner. Neurons can be thousands, so
    // only the first dense layer is told of them.
    const oracle::Value steering = oracle::weighted(
        graph, {.op = Op::dense, .inputs = {graph.affine(inputs(width, target_size), 5, 0)}},
        oracle::Weight::filled({node.shape.at(0), target_size}, 0), {});
    copies.back() = graph.combine(Op::add, copies.back(), steering);
    target_size = encoding.answer_count();
  }
  const oracle::Node& last = stored.nodes()[stored.outputs().at(0).second];
  graph.add_output("logits", copies[last.inputs.at(0)]);
  return graph;
}

oracle::Graph with_weights_of(const std::string& onnx, oracle::Graph graph) {
  const auto layers_of = [](const oracle::Graph& of) {
    std::vector<oracle::Value> layers;
    for (oracle::Value value = 0; value < std::ssize(of.nodes()); ++value) {
      if (of.nodes()[value].weights.size() > 1) layers.push_back(value);
    }
    return layers;
  };
  const oracle::Graph stored = oracle::graph_of_own_network(onnx, "the generator file");
  const auto take = [&](oracle::Value from, oracle::Value to) {
    for (std::size_t i = 0; const oracle::Weight& weight : stored.nodes()[from].weights) {
      std::vector<float>& values = graph.weight_values(to, i++);
      if (values.size() != weight.values.size()) return false;
      values = weight.values;
    }
    return true;
  };
  if (!std::ranges::equal(layers_of(stored), layers_of(graph), take))
    throw InputError("the generator file", "its networks cannot be trained further", kCopyAgain);
  return graph;
}

oracle::Graph make_discriminator(const NetworkSizes& sizes, const Random& random) {
  Layers net(oracle::planar_shape(sizes.image), random);
  net.top = net.graph.affine(net.top, 2, -1);
  for (int left = halvings(sizes.image); left > (sizes.is_deep ? -1 : 0); --left) {
    net.conv(std::max(16, std::max(128, 2 * sizes.width) >> left), 4, 2)
        .apply(Op::leaky_relu, 0.2F);
  }
  return net.dense(256)
      .apply(Op::leaky_relu, 0.2F)
      .dense(1 + 2 * sizes.class_count)
      .output("logits")
      .graph;
}

oracle::Graph make_encoder(const NetworkSizes& sizes, const Random& random) {
  Layers net({static_cast<std::int64_t>(sizes.image.size()) + sizes.class_count}, random);
  return net.dense(384).relu().dense(std::int64_t{2} * sizes.latent).output("posterior").graph;
}

}  // namespace faultline::gan
