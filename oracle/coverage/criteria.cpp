#include "oracle/coverage/criteria.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "oracle/scores/neighbours.hpp"

namespace faultline::oracle {
namespace {

double share_of(std::vector<bool>::const_iterator first, std::ptrdiff_t size) {
  return static_cast<double>(std::count(first, first + size, true)) / static_cast<double>(size);
}

}  // namespace

Profile::Profile(std::vector<NeuronLayer> neuron_layers, const Activations& training)
    : layers(std::move(neuron_layers)),
      lowest(training.means.colwise().minCoeff()),
      highest(training.means.colwise().maxCoeff()),
      surprise(traces(training), training.predictions, static_cast<int>(layers.back().size)) {}

const NeuronLayer& Profile::surprise_layer() const { return feature_layer(layers); }

Matrix Profile::traces(const Activations& activations) const {
  return activations.means.middleCols(surprise_layer().first, surprise_layer().size);
}

Coverage::Coverage(const Profile& profile, const CoverageOptions& options)
    : profile_(profile), options_(options) {
  const std::size_t neurons = profile.lowest.size();
  const std::size_t sections = options.sections;
  for (const Criterion criterion : {Criterion::nc, Criterion::snac, Criterion::tknc})
    cells(criterion).resize(neurons);
  cells(Criterion::kmnc).resize(neurons * sections);
  cells(Criterion::nbc).resize(neurons * 2);
  cells(Criterion::lsc).resize(sections);
  cells(Criterion::dsc).resize(sections);
}

void Coverage::add(const Activations& activations) {
  for (Index row = 0; row < activations.means.rows(); ++row) add_neurons(activations, row);
  images_ += activations.predictions.size();
  const Matrix traces = profile_.traces(activations);
  add_surprises(Criterion::lsc, profile_.surprise.likelihood(traces, activations.predictions),
                options_.most_likelihood_surprise);
  add_surprises(Criterion::dsc, profile_.surprise.distance(traces, activations.predictions),
                options_.most_distance_surprise);
}

void Coverage::add_neurons(const Activations& activations, Index row) {
  const auto means = activations.means.row(row);
  const Index sections = options_.sections;
  for (Index neuron = 0; neuron < means.size(); ++neuron) {
    const double value = means[neuron];
    const double low = profile_.lowest[neuron];
    const double high = profile_.highest[neuron];
    if (activations.scaled(row, neuron) > options_.threshold && !cells(Criterion::nc)[neuron]) {
      cells(Criterion::nc)[neuron] = true;
      if (covering_.empty() || covering_.back() != images_ + row)
        covering_.push_back(images_ + row);
    }
    if (value < low) {
      cells(Criterion::nbc)[2 * neuron] = true;
    } else if (value > high) {
      cells(Criterion::nbc)[2 * neuron + 1] = true;
      cells(Criterion::snac)[neuron] = true;
    } else if (std::isfinite(value)) {
      const double place = high > low ? (value - low) / (high - low) : 0;
      cells(Criterion::kmnc)[neuron * sections +
                             std::min(sections - 1, static_cast<Index>(place * sections))] = true;
    }
  }
  std::vector<Index> order;
  for (const NeuronLayer& layer : profile_.layers) {
    order.resize(layer.size);
    std::iota(order.begin(), order.end(), layer.first);
    const auto top = order.begin() + std::min<Index>(options_.top_k, layer.size);
    std::ranges::partial_sort(order, top, {}, [&](Index n) { return std::pair(-means[n], n); });
    std::for_each(order.begin(), top, [&](Index n) { cells(Criterion::tknc)[n] = true; });
  }
}

void Coverage::add_surprises(Criterion criterion, const Vector& surprises, float most) {
  for (const double surprise : surprises) {
    if (std::isfinite(surprise)) surprises_[criterion].push_back(static_cast<float>(surprise));
    if (surprise > 0 && surprise <= most) {
      cells(
          criterion)[static_cast<std::size_t>(std::ceil(surprise / most * options_.sections)) - 1] =
          true;
    }
  }
}

std::optional<float> Coverage::median_surprise(Criterion criterion) const {
  if (!surprises_.contains(criterion)) return {};
  const std::vector<float>& values = surprises_.at(criterion);
  return quantile(Eigen::Map<const Vector>(values.data(), std::ssize(values)), 0.5);
}

double Coverage::share(Criterion criterion) const {
  const std::vector<bool>& all = cells_.at(static_cast<std::size_t>(criterion));
  return share_of(all.begin(), std::ssize(all));
}

double Coverage::share(Criterion criterion, const NeuronLayer& layer) const {
  const std::vector<bool>& all = cells_.at(static_cast<std::size_t>(criterion));
  const Index per_neuron = std::ssize(all) / profile_.lowest.size();
  return share_of(all.begin() + layer.first * per_neuron, layer.size * per_neuron);
}

}  // namespace faultline::oracle
