#include "search/fuzzers/neuron_cover.hpp"

#include "core/random.hpp"
#include "data/sets.hpp"

namespace faultline::search {
namespace {

constexpr std::size_t kProfileImages = 2000;

}  // namespace

NeuronCover::NeuronCover(const oracle::NeuronGraph& network, oracle::CoverageCriterion criterion,
                         const oracle::CoverageOptions& options, const data::ImageSource& real,
                         const data::Rows& rows)
    : criterion_(criterion),
      options_(options),
      probe_(network, options.scaling, "the model"),
      counts_(oracle::cell_count(criterion, network.neuron_count(), options)) {
  if (criterion == oracle::CoverageCriterion::nc) return;
  data::Rows some = Random(0).choose(real.shape().count_at_same_cost(kProfileImages), rows.size());
  for (std::size_t& row : some) row = rows[row];
  profile_.emplace(network.layers, probe_.read(real.read(some)));
}

Cells NeuronCover::cells(const oracle::Activations& activations, Index row) const {
  return profile_ ? oracle::cells_reached(criterion_, *profile_, options_, activations, row)
                  : oracle::neurons_above(options_.threshold, activations, row);
}

Index NeuronCover::add(const Cells& cells) {
  Index gain = 0;
  for (const Index cell : cells) gain += counts_[cell]++ == 0 ? 1 : 0;
  return gain;
}

Vector incoming_weights(const oracle::NeuronGraph& network) {
  Vector means = Vector::Constant(network.neuron_count(), -INFINITY);
  for (const oracle::NeuronLayer& layer : network.layers) {
    const oracle::Node& node = network.graph.nodes()[layer.start];
    if (node.op != oracle::Op::conv && node.op != oracle::Op::dense) continue;
    const std::vector<float>& kernel = node.weights[0].values;
    means.segment(layer.first, layer.size) =
        Eigen::Map<const Matrix>(kernel.data(), layer.size, std::ssize(kernel) / layer.size)
            .rowwise()
            .mean();
  }
  return means;
}

}  // namespace faultline::search
