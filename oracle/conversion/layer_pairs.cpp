#include "oracle/conversion/layer_pairs.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "core/matrix.hpp"

namespace faultline::oracle {
namespace {

/// The cosine between the kernels of one layer in two forms. Other trainings have under 0.3.
constexpr float kSameKernel = 0.7F;

/// x * gain + shift, for each channel.
struct ChannelStep {
  Vector gain;
  Vector shift;
};

Vector vector_of(const Weight& weight) {
  return Eigen::Map<const Vector>(weight.values.data(), std::ssize(weight.values));
}

std::optional<ChannelStep> step_of(const Graph& graph, const Node& node, Index channels) {
  if (node.op == Op::batch_norm && std::ssize(node.weights[0].values) == channels) {
    const Vector gain = vector_of(node.weights[0]).array() /
                        (vector_of(node.weights[3]).array() + node.alpha).sqrt();
    return ChannelStep{gain,
                       vector_of(node.weights[1]) - gain.cwiseProduct(vector_of(node.weights[2]))};
  }
  if (node.op != Op::add && node.op != Op::multiply) return {};
  const auto constant = std::ranges::find(node.inputs, Op::constant,
                                          [&](Value input) { return graph.nodes()[input].op; });
  if (constant == node.inputs.end()) return {};
  const Vector values = vector_of(graph.nodes()[*constant].weights[0]);
  if (values.size() != channels) return {};
  return node.op == Op::add ? ChannelStep{Vector::Ones(channels), values}
                            : ChannelStep{values, Vector::Zero(channels)};
}

/// A graph's layers, each with what follows it alone and works on each channel.
struct LayerList {
  explicit LayerList(const Graph& graph) {
    const std::vector<std::vector<Value>> users = users_of(graph);
    for (Value value = 0; value < std::ssize(users); ++value) {
      if (!is_layer(graph.nodes()[value])) continue;
      std::vector<ChannelStep>& own = steps[value];
      for (Value last = value; users[last].size() == 1;) {
        const Node& next = graph.nodes()[last = users[last][0]];
        if (next.op == Op::quantise) continue;
        const auto step = step_of(graph, next, std::ssize(graph.nodes()[value].weights[1].values));
        if (!step) break;
        own.push_back(*step);
      }
    }
  }

  std::map<Value, std::vector<ChannelStep>> steps;
};

std::vector<Weight> folded(const Node& layer, std::span<const ChannelStep> steps) {
  std::vector<Weight> weights = layer.weights;
  const bool is_transposed = layer.op == Op::conv_transpose;
  if (is_transposed) weights[0] = weights[0].transposed({1, 0, 2, 3});
  Eigen::Map<Vector> bias(weights[1].values.data(), std::ssize(weights[1].values));
  Eigen::Map<Matrix> kernel(weights[0].values.data(), bias.size(),
                            std::ssize(weights[0].values) / bias.size());
  for (const auto& [gain, shift] : steps) {
    kernel.array().colwise() *= gain.array();
    bias = bias.cwiseProduct(gain) + shift;
  }
  if (is_transposed) weights[0] = weights[0].transposed({1, 0, 2, 3});
  return weights;
}

/// The weights that do the work of the reference's `layer` and its `steps`, where the candidate's
/// `own` steps follow. Those stand for the last of the reference's, and any more are divided out.
std::vector<Weight> weights_before(std::span<const ChannelStep> own, const Node& layer,
                                   std::vector<ChannelStep> steps) {
  const std::size_t shared = std::min(own.size(), steps.size());
  steps.resize(steps.size() - shared);
  for (std::size_t left = own.size() - shared; left > 0; --left) {
    const Vector inverse =
        own[left - 1].gain.unaryExpr([](float gain) { return gain == 0 ? 1 : 1 / gain; });
    steps.push_back({inverse, -own[left - 1].shift.cwiseProduct(inverse)});
  }
  return folded(layer, steps);
}

float cosine(const Weight& a, const Weight& b) {
  const Eigen::Map<const Vector> first(a.values.data(), std::ssize(a.values));
  const Eigen::Map<const Vector> second(b.values.data(), std::ssize(b.values));
  return first.dot(second) / (first.norm() * second.norm() + 1e-30F);
}

}  // namespace

bool is_layer(const Node& node) {
  return node.op == Op::conv || node.op == Op::conv_transpose || node.op == Op::dense;
}

std::vector<std::vector<Value>> users_of(const Graph& graph) {
  std::vector<std::vector<Value>> users(graph.nodes().size());
  for (Value value = 0; const Node& node : graph.nodes()) {
    for (const Value input : node.inputs) users[input].push_back(value);
    ++value;
  }
  return users;
}

std::optional<Graph> with_reference_weights(Graph candidate, const Graph& reference) {
  LayerList own(candidate);
  LayerList theirs(reference);
  const std::size_t layers = std::max(own.steps.size(), theirs.steps.size());
  std::size_t alike = 0;
  // A layer that is badly spoiled looks like none, and gets one of its shape that is left over.
  for (const float least : {kSameKernel, -2.0F}) {
    std::erase_if(own.steps, [&](const auto& entry) {
      const auto& [value, steps] = entry;
      for (const auto& [other, their_steps] : theirs.steps) {
        const Node& layer = reference.nodes()[other];
        if (layer.weights[0].shape != candidate.nodes()[value].weights[0].shape) continue;
        std::vector<Weight> weights = weights_before(steps, layer, their_steps);
        if (cosine(weights[0], candidate.nodes()[value].weights[0]) < least) continue;
        for (const std::size_t part : {0, 1})
          candidate.weight_values(value, part) = std::move(weights[part].values);
        theirs.steps.erase(Value{other});
        alike += least > 0 ? 1 : 0;
        return true;
      }
      return false;
    });
  }
  if (2 * alike <= layers) return {};
  return candidate;
}

}  // namespace faultline::oracle
