#include "oracle/conversion/cures.hpp"

#include <algorithm>
#include <numeric>

#include "core/parallel.hpp"
#include "oracle/conversion/layer_pairs.hpp"

namespace faultline::oracle {
namespace {

/// The changes that hold the last of the blame are left alone, so that a cure stays short.
constexpr double kBlameLeft = 0.002;
/// Ends are tried from a little past the greatest value seen, down by this factor each time.
constexpr float kHeadroom = 1.1F;
constexpr float kNarrowing = 0.85F;
constexpr int kEndsTried = 24;
/// Every value counts for this share of the mean, since another image may need it.
constexpr float kLeastWeight = 1e-4F;
/// A new range must leave under this share of the error.
constexpr double kRangeGain = 0.8;
/// One channel's peak varies more from image to image than a tensor's, and a silent one may wake.
constexpr float kChannelHeadroom = 1.5F;
constexpr float kLeastPeak = 1e-3F;

std::span<const Blame> main_part(std::span<const Blame> blamed) {
  double left = std::transform_reduce(blamed.begin(), blamed.end(), 0.0, std::plus{},
                                      [](const Blame& one) { return one.score; });
  const double least = kBlameLeft * left;
  std::size_t count = 0;
  while (count < blamed.size() && left > least) left -= blamed[count++].score;
  return blamed.first(count);
}

std::optional<std::array<float, 2>> better_range(const Blame& blame, const Node& node) {
  const Eigen::Map<const Matrix> samples(blame.samples.data()->data(), std::ssize(blame.samples),
                                         2);
  const Eigen::ArrayXf values = samples.col(0);
  const Eigen::ArrayXf weights = samples.col(1).array() + kLeastWeight * samples.col(1).mean();
  const auto steps = static_cast<float>(node.axes[1] - node.axes[0]);
  const auto error_of = [&](std::array<float, 2> range) {
    const float step = std::max(1e-12F, range[1] - range[0]) / steps;
    const float first = std::round(range[0] / step);
    return (weights *
            ((values / step).round().max(first).min(first + steps) * step - values).square())
        .sum();
  };
  const std::array widest{kHeadroom * std::min(0.0F, blame.least),
                          kHeadroom * std::max(0.0F, blame.greatest)};
  std::array best = widest;
  float least = error_of(best);
  for (const std::size_t end : {0, 1, 0}) {
    std::array tried = best;
    tried.at(end) = widest.at(end);
    for (int left = widest.at(end) != 0 ? kEndsTried : 0; left > 0;
         --left, tried.at(end) *= kNarrowing) {
      if (const float error = error_of(tried); error < least)
        std::tie(least, best) = std::tie(error, tried);
    }
  }
  const float now = error_of({node.alpha * static_cast<float>(node.axes[0]),
                              node.alpha * static_cast<float>(node.axes[1])});
  return least < kRangeGain * now && best[0] < best[1] ? std::optional(best) : std::nullopt;
}

double multiplications_of(const Node& layer) {
  return static_cast<double>(size_of(layer.weights[0].shape)) *
         static_cast<double>(size_of(layer.shape)) /
         static_cast<double>(size_of(layer.weights[1].shape));
}

/// Adds the layers that a value reaches, backwards or forwards, before any other quantiser.
void add_layers_beside(const Graph& graph, const std::vector<std::vector<Value>>& users,
                       Value value, bool forwards, std::set<Value>& layers) {
  for (const Value next : forwards ? users[value] : graph.nodes()[value].inputs) {
    if (is_layer(graph.nodes()[next])) {
      layers.insert(next);
    } else if (graph.nodes()[next].op != Op::quantise) {
      add_layers_beside(graph, users, next, forwards, layers);
    }
  }
}

/// Changes that go together, and the layers that then compute in float.
struct FloatPart {
  std::vector<const Blame*> quantisers;
  std::set<Value> layers;
  double score = 0;
};

std::vector<FloatPart> float_parts(std::span<const Blame> blamed, const Graph& graph,
                                   const OnnxEditor& file) {
  const std::vector<std::vector<Value>> users = users_of(graph);
  std::map<std::string, FloatPart> parts;
  for (const Blame& blame : blamed) {
    const Node& node = graph.nodes()[blame.value];
    FloatPart& part =
        parts[node.op == Op::quantise ? file.quantisers_like(node.tensor)[0] : node.tensor];
    part.score += blame.score;
    if (node.op != Op::quantise) {
      part.layers.insert(blame.value);
      continue;
    }
    part.quantisers.push_back(&blame);
    add_layers_beside(graph, users, blame.value, true, part.layers);
    if (!file.can_scale_channels(node.tensor))
      add_layers_beside(graph, users, blame.value, false, part.layers);
  }
  std::vector<FloatPart> list;
  list.reserve(parts.size());
  for (auto& [name, part] : parts) list.push_back(std::move(part));
  return list;
}

}  // namespace

void add_ranges(const std::vector<Blame>& blamed, const PairedGraphs& graphs,
                const OnnxEditor& file, Cure& cure) {
  const std::span<const Blame> main = main_part(blamed);
  std::vector<std::optional<std::array<float, 2>>> ranges(main.size());
  const auto node_of = [&](std::size_t place) -> const Node& {
    return graphs.graph().nodes()[main[place].value];
  };
  parallel_for(main.size(), [&](std::size_t place) {
    if (!main[place].samples.empty()) ranges[place] = better_range(main[place], node_of(place));
  });
  for (std::size_t place = 0; const auto& range : ranges) {
    const Node& node = node_of(place++);
    if (!range) continue;
    // A range that stands for a ReLU must go on doing so.
    std::array own = *range;
    if (const auto bounds = graphs.folded.find(main[place - 1].value);
        bounds != graphs.folded.end())
      own = {std::max(own[0], bounds->second[0]), std::min(own[1], bounds->second[1])};
    for (const std::string& quantiser : file.quantisers_like(node.tensor))
      cure.ranges.try_emplace(quantiser, own);
  }
}

void add_bias_shifts(const PairedGraphs& graphs, const Matrix& rows, Cure& cure) {
  const std::vector<std::vector<Value>> users = users_of(graphs.graph());
  // Both run side by side, and each value goes after its last use.
  std::vector<at::Tensor> exact{to_tensor(rows, graphs.graph().shape(Graph::kInput))};
  std::vector<at::Tensor> own = exact;
  for (Value value = 1; value < std::ssize(users); ++value) {
    const Node& node = graphs.graph().nodes()[value];
    exact.push_back(graphs.undone(value, exact));
    own.push_back(graphs.as_converted(value, own));
    if (is_layer(node) && !node.tensor.empty()) {
      const at::Tensor shift = exact.back().sub(own.back()).mean(other_axes_of(node), true);
      own.back().add_(shift);
      cure.bias_shifts[node.tensor] = to_weight(shift).values;
    }
    for (const Value input : node.inputs) {
      if (users[input].back() == value) exact[input] = own[input] = at::Tensor();
    }
  }
}

double add_float_layers(const std::vector<Blame>& blamed, const PairedGraphs& graphs,
                        const OnnxEditor& file, double most_share, Cure& cure) {
  const Graph& graph = graphs.graph();
  double total = 0;
  for (const Node& node : graph.nodes()) total += is_layer(node) ? multiplications_of(node) : 0;
  std::vector<FloatPart> parts = float_parts(blamed, graph, file);
  const double least_score = main_part(blamed).empty() ? 0 : main_part(blamed).back().score;
  std::set<Value> in_float;
  const auto cost_of = [&](const FloatPart& part) {
    double cost = 0;
    for (const Value layer : part.layers)
      cost += in_float.contains(layer) ? 0 : multiplications_of(graph.nodes()[layer]) / total;
    return cost;
  };
  double share = 0;
  std::vector<const Blame*> freed;
  for (;;) {
    std::erase_if(parts, [&](const FloatPart& part) {
      return part.score < least_score || share + cost_of(part) > most_share;
    });
    if (parts.empty()) break;
    const auto best = std::ranges::max_element(parts, {}, [&](const FloatPart& part) {
      return part.score / (cost_of(part) + most_share / 100);
    });
    share += cost_of(*best);
    for (const Value layer : best->layers)
      cure.float_layers.insert(graph.nodes()[*in_float.insert(layer).first].tensor);
    std::ranges::copy(best->quantisers, std::back_inserter(freed));
    parts.erase(best);
  }
  for (const Blame* blame : freed) {
    const Node& node = graph.nodes()[blame->value];
    const auto bounds = graphs.folded.find(blame->value);
    cure.removed[node.tensor] =
        bounds != graphs.folded.end() ? bounds->second : std::array{-INFINITY, INFINITY};
    if (in_float.contains(node.inputs[0]) || !file.can_scale_channels(node.tensor)) continue;
    const Vector peaks =
        kChannelHeadroom *
        blame->channel_peaks.cwiseMax(kLeastPeak * blame->channel_peaks.maxCoeff() + 1e-12F);
    cure.channel_peaks[node.tensor].assign(peaks.begin(), peaks.end());
  }
  return share;
}

}  // namespace faultline::oracle
