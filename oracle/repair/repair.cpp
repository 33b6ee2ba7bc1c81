#include "oracle/repair/repair.hpp"

#include <cmath>

#include "data/sets.hpp"
#include "oracle/graph/session.hpp"
#include "oracle/scores/probabilities.hpp"
#include "oracle/training/checkpoint.hpp"

namespace faultline::oracle {
namespace {

constexpr double kWeightOfReal = 10;
/// More often, and a few findings would only be learnt by heart.
constexpr std::int64_t kMostRepeats = 20;
/// As a share of the usual first weights, so that the answers hardly change.
constexpr float kRevivedSize = 0.1F;
constexpr std::size_t kProbeImages = 1000;
constexpr double kShallowLayers = 5;

double accuracy_on(const Session& session, const data::ImageSet& set) {
  if (set.count() == 0) return 0;
  return accuracy(session.run(data::to_planar(set.images))[0], set.labels);
}

data::ImageSet mixed(data::ImageSet real, const data::ImageSet& findings, double share,
                     const Random& random) {
  if (findings.count() == 0) return real;
  const double wanted = share / (1 - share) * static_cast<double>(real.count());
  const std::int64_t repeats = std::clamp<std::int64_t>(
      std::llround(wanted / static_cast<double>(findings.count())), 1, kMostRepeats);
  data::append(real, findings);
  for (std::int64_t i = 1; i < repeats; ++i)
    data::append(real, data::randomly_posed(findings, data::kMildPose, random.fork("repeat", i)));
  return real;
}

}  // namespace

Graph with_dead_units_revived(Graph graph, data::ImageView images, Random random) {
  const Matrix pixels = data::to_planar(images);
  Graph tapped = graph;
  std::vector<Value> layers;
  for (const Node& node : graph.nodes()) {
    if (node.op != Op::relu) continue;
    const Node& layer = graph.nodes()[node.inputs[0]];
    if (!layer.fixed && !layer.frozen &&
        (layer.op == Op::conv || (layer.op == Op::dense && layer.shape.size() == 1))) {
      const Value peaks = layer.op == Op::conv
                              ? tapped.add({.op = Op::max, .inputs = node.inputs, .axes = {1, 2}})
                              : node.inputs[0];
      tapped.add_output("peaks " + std::to_string(layers.size()), peaks);
      layers.push_back(node.inputs[0]);
    }
  }
  const std::vector<Matrix> outputs = Session(tapped, "the model").run(pixels);
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const RowVector peaks = outputs[graph.outputs().size() + i].colwise().maxCoeff();
    std::vector<float>& weights = graph.weight_values(layers[i], 0);
    Eigen::Map<Matrix> kernel(weights.data(), peaks.size(), std::ssize(weights) / peaks.size());
    const float spread = kRevivedSize / std::sqrt(static_cast<float>(kernel.cols()));
    for (Index unit = 0; unit < peaks.size(); ++unit) {
      if (peaks[unit] > 0 || kernel.row(unit).isZero(0)) continue;
      for (float& weight : kernel.row(unit)) weight = weight == 0 ? 0 : spread * random.normal();
      graph.weight_values(layers[i], 1)[unit] = kRevivedSize / 10;
    }
  }
  return graph;
}

double usual_learning_rate(const Graph& graph) {
  double total = 0;
  double count = 0;
  double layers = 0;
  for (const Node& node : graph.nodes()) {
    if (node.fixed || node.frozen || (node.op != Op::conv && node.op != Op::dense)) continue;
    ++layers;
    for (const float weight : node.weights[0].values) {
      total += std::abs(weight);
      count += weight == 0 ? 0 : 1;
    }
  }
  // The layers' changes add up, so at a shallow network's rate a deep one forgets what it knew.
  const double slowing = std::pow(kShallowLayers / std::max(kShallowLayers, layers), 1.5);
  return std::clamp(0.03 * slowing * total / std::max(1.0, count), 1e-4, 5e-3);
}

Repaired repair(Graph graph, const TrainingSets& real, const TrainingSets& findings, double share,
                FitOptions options, Random random, Monitor& monitor) {
  const data::Journal kept = options.journal.part("best");
  Repaired best{restored(graph, kept), 0,
                static_cast<std::int64_t>(kept.number("steps").value_or(0))};
  graph = with_dead_units_revived(std::move(graph),
                                  data::sample_of(real.training, kProbeImages, random).images,
                                  random.fork("revival"));
  options.keeps_pruning = true;
  double best_score = kept.number("score").value_or(-1);
  options.checkpoint = [&](Graph candidate, std::int64_t steps) {
    const Session session(candidate, "a checkpoint");
    const double score = kWeightOfReal * accuracy_on(session, real.validation) +
                         accuracy_on(session, findings.validation);
    if (score < best_score) return;
    best_score = score;
    best = {std::move(candidate), 0, steps};
    keep(best.graph, kept);
    kept.put("steps", static_cast<double>(steps));
    kept.put("score", score);
  };
  const std::int64_t steps =
      fit(std::move(graph), mixed(real.training, findings.training, share, random), options, random,
          monitor)
          .steps;
  best.steps = steps;
  return best;
}

}  // namespace faultline::oracle
