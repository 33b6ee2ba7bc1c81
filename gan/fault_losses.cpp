#include "gan/fault_losses.hpp"

#include <ATen/ops/cross_entropy_loss.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/zeros.h>

#include <algorithm>

#include "data/transforms.hpp"
#include "oracle/scores/neighbours.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline::gan {
namespace {

constexpr float kClearMargin = 1.5F;
/// A little above the threshold of coverage.
constexpr float kActivated = 0.8F;

void scale_logits(oracle::Graph& graph, const data::ImageSet& real) {
  const Matrix logits = oracle::Session(graph, "a target").run(data::to_planar(real.images))[0];
  const float scale = oracle::scale_for(Vector::NullaryExpr(
      logits.rows(), [&](Index row) { return oracle::margin(logits, row, real.labels[row]); }));
  graph.replace_output(0, "logits", graph.affine(graph.outputs()[0].second, scale, 0));
}

at::Tensor column_of(const std::vector<Target>& targets, int Target::* field) {
  std::vector<int> values(targets.size());
  std::ranges::transform(targets, values.begin(), field);
  return oracle::to_tensor(values);
}

/// Each row's score in one column.
at::Tensor picked(const at::Tensor& scores, const at::Tensor& columns) {
  return scores.gather(1, columns.unsqueeze(1)).squeeze(1);
}

/// How far each value falls short of `wanted`, or 0.
at::Tensor hinge(const at::Tensor& values, float wanted) { return values.neg().add(wanted).relu(); }

/// The score of each image's class less its best other score.
at::Tensor margins_of(const at::Tensor& logits, const GeneratedBatch& generated) {
  const at::Tensor classes = generated.labels();
  return picked(logits, classes).sub(logits.scatter(1, classes.unsqueeze(1), -1e9).amax(1));
}

/// Each image's logits from the model that lies `offset` places after its target's.
at::Tensor target_logits(GeneratedBatch& generated, const TargetNetworks& networks,
                         std::int64_t offset = 0) {
  std::vector<at::Tensor> logits;
  for (const TargetNetwork& model : networks)
    logits.push_back(generated.output_of(model.network, 0));
  const at::Tensor models =
      column_of(generated.targets, &Target::model).add(offset).remainder(std::ssize(networks));
  return at::stack(logits).gather(0, models.view({1, -1, 1}).expand_as(logits[0].unsqueeze(0)))[0];
}

/// Each image's score for its class, less that for its target's answer.
at::Tensor margins_to_answers(const at::Tensor& logits, const GeneratedBatch& generated) {
  return picked(logits, generated.labels())
      .sub(picked(logits, column_of(generated.targets, &Target::answer)));
}

/// The mean over the batch of `cost(values, neurons)`, which is called for each layer with the mean
/// absolute values of its neurons on the images that aim at it.
template <class Cost>
std::shared_ptr<LossTerm> by_layer(const TargetNetworks& networks, Cost cost) {
  return term_of([&networks, cost](GeneratedBatch& generated) {
    at::Tensor total = at::zeros({}, oracle::compute_device());
    Index first = 0;
    for (const auto& [network, layers] : networks) {
      for (const oracle::NeuronLayer& layer : layers) {
        std::vector<int> rows;
        std::vector<int> neurons;
        for (int row = 0; row < std::ssize(generated.targets); ++row) {
          const Index neuron = generated.targets[row].neuron - first;
          if (neuron < 0 || neuron >= layer.size) continue;
          rows.push_back(row);
          neurons.push_back(static_cast<int>(neuron));
        }
        first += layer.size;
        if (rows.empty()) continue;
        const at::Tensor values = generated.value_of(network, layer.value)
                                      .index_select(0, oracle::to_tensor(rows))
                                      .movedim(layer.axis + 1, -1)
                                      .reshape({std::ssize(rows), -1, layer.size});
        total = total.add(cost(values.abs().mean(1), oracle::to_tensor(neurons)).sum());
      }
    }
    return total.div(std::ssize(generated.targets));
  });
}

}  // namespace

TargetNetworks target_networks(const std::vector<oracle::Graph>& graphs, const data::ImageSet& real,
                               bool reduced_precision) {
  TargetNetworks networks;
  for (const oracle::Graph& graph : graphs) {
    oracle::NeuronGraph network(graph);
    scale_logits(network.graph, real);
    networks.push_back({oracle::TorchGraph(network.graph, reduced_precision), network.layers});
  }
  return networks;
}

std::shared_ptr<LossTerm> misclassification_loss(const TargetNetworks& networks,
                                                 float answer_share) {
  return term_of([&networks, answer_share](GeneratedBatch& generated) {
    const at::Tensor logits = target_logits(generated, networks);
    return margins_of(logits, generated)
        .add(kClearMargin)
        .relu()
        .lerp(margins_to_answers(logits, generated).add(kClearMargin).relu(), answer_share)
        .mean();
  });
}

std::shared_ptr<LossTerm> disagreement_loss(const TargetNetworks& networks) {
  return term_of([&networks](GeneratedBatch& generated) {
    return hinge(margins_of(target_logits(generated, networks, 1), generated), kClearMargin).mean();
  });
}

std::shared_ptr<LossTerm> border_loss(const TargetNetworks& networks) {
  return term_of([&networks](GeneratedBatch& generated) {
    const at::Tensor logits = target_logits(generated, networks);
    return margins_of(logits, generated)
        .abs()
        .lerp(margins_to_answers(logits, generated).relu(), kAnswerShare)
        .mean();
  });
}

std::shared_ptr<LossTerm> neuron_loss(const TargetNetworks& networks) {
  return by_layer(networks, [](const at::Tensor& values, const at::Tensor& neurons) {
    // Held fixed, or the layer's lowest neuron would have no gradient.
    const at::Tensor low = values.amin(1).detach();
    const at::Tensor range = values.amax(1).sub(low).add(1e-3);
    return hinge(picked(values, neurons).sub(low).div(range), kActivated);
  });
}

Vector wanted_margins(const oracle::RefereeNetwork& proxy, const data::ImageSet& real,
                      int class_count) {
  constexpr double kClearerThan = 0.15;
  Vector wanted = Vector::Zero(class_count);
  const auto members = real.rows_by_class(class_count);
  for (int label = 0; label < class_count; ++label) {
    const std::span rows(members[label].data(), std::min<std::size_t>(300, members[label].size()));
    if (rows.empty()) continue;
    wanted[label] = std::max(
        oracle::kSureMargin,
        oracle::quantile(
            oracle::margins(proxy.look(data::select(real.images, rows)).log_probabilities, label),
            kClearerThan));
  }
  return wanted;
}

std::shared_ptr<LossTerm> label_loss(const oracle::TorchGraph& proxy, const Vector& margins) {
  return term_of([&proxy, wanted = oracle::to_tensor(margins, {})](GeneratedBatch& generated) {
    const at::Tensor found = margins_of(generated.output_of(proxy, 0), generated);
    return wanted.index_select(0, generated.labels()).sub(found).relu().mean();
  });
}

std::shared_ptr<LossTerm> shade_loss() {
  return term_of([](GeneratedBatch& generated) {
    const auto sorted = [](const at::Tensor& images) {
      return std::get<0>(images.flatten(1).t().contiguous().sort());
    };
    return sorted(generated.pixels()).sub(sorted(generated.real)).abs().mean().mul(100);
  });
}

std::shared_ptr<LossTerm> paper_misclassification_loss(const TargetNetworks& networks) {
  return term_of([&networks](GeneratedBatch& generated) {
    return at::cross_entropy_loss(target_logits(generated, networks), generated.labels()).neg();
  });
}

std::shared_ptr<LossTerm> paper_neuron_loss(const TargetNetworks& networks) {
  return by_layer(networks, [](const at::Tensor& values, const at::Tensor& neurons) {
    return picked(values.log_softmax(1), neurons).neg();
  });
}

std::vector<Index> least_covered_neurons(const std::vector<oracle::Graph>& targets,
                                         data::ImageView real, Index count) {
  std::vector<float> highest;
  for (const oracle::Graph& graph : targets) {
    const oracle::Probe probe(oracle::NeuronGraph(graph), oracle::NeuronScaling::fuzzgan,
                              "a target");
    const RowVector own = probe.read(real).scaled.colwise().maxCoeff();
    highest.insert(highest.end(), own.begin(), own.end());
  }
  const std::vector<std::size_t> rows =
      oracle::least_rows(Eigen::Map<Vector>(highest.data(), std::ssize(highest)), count);
  return {rows.begin(), rows.end()};
}

std::vector<WeightedTerm> editing_terms(const TargetNetworks& networks, bool uses_coverage) {
  std::vector<WeightedTerm> terms{{"error", 1, misclassification_loss(networks, 0)}};
  if (networks.size() == 2) terms.push_back({"disagreement", 1, disagreement_loss(networks)});
  if (uses_coverage) terms.push_back({"neuron", 0.5, neuron_loss(networks)});
  return terms;
}

}  // namespace faultline::gan
