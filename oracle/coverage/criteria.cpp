#include "oracle/coverage/criteria.hpp"

#include <algorithm>
#include <cmath>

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

std::size_t cell_count(CoverageCriterion criterion, Index neurons, const CoverageOptions& options) {
  if (criterion == CoverageCriterion::lsc || criterion == CoverageCriterion::dsc)
    return options.sections;
  return neurons * (criterion == CoverageCriterion::kmnc  ? options.sections
                    : criterion == CoverageCriterion::nbc ? 2
                                                          : 1);
}

std::vector<Index> neurons_above(float threshold, const Activations& activations, Index row) {
  std::vector<Index> neurons;
  for (Index neuron = 0; neuron < activations.scaled.cols(); ++neuron) {
    if (activations.scaled(row, neuron) > threshold) neurons.push_back(neuron);
  }
  return neurons;
}

std::vector<Index> cells_reached(CoverageCriterion criterion, const Profile& profile,
                                 const CoverageOptions& options, const Activations& activations,
                                 Index row) {
  if (criterion == CoverageCriterion::nc) return neurons_above(options.threshold, activations, row);
  const auto means = activations.means.row(row);
  std::vector<Index> cells;
  if (criterion == CoverageCriterion::tknc) {
    for (const NeuronLayer& layer : profile.layers) {
      for (const std::size_t neuron :
           least_rows(-means.segment(layer.first, layer.size), options.top_k))
        cells.push_back(layer.first + static_cast<Index>(neuron));
    }
    return cells;
  }
  const Index sections = options.sections;
  for (Index neuron = 0; neuron < means.size(); ++neuron) {
    const double value = means[neuron];
    const double low = profile.lowest[neuron];
    const double high = profile.highest[neuron];
    if (criterion == CoverageCriterion::snac && value > high) cells.push_back(neuron);
    if (criterion == CoverageCriterion::nbc && (value < low || value > high))
      cells.push_back(2 * neuron + (value > high ? 1 : 0));
    if (criterion == CoverageCriterion::kmnc && value >= low && value <= high) {
      const double place = high > low ? (value - low) / (high - low) : 0;
      cells.push_back(neuron * sections +
                      std::min(sections - 1, static_cast<Index>(place * sections)));
    }
  }
  return cells;
}

Coverage::Coverage(const Profile& profile, const CoverageOptions& options)
    : profile_(profile), options_(options) {
  for (std::size_t i = 0; i < cells_.size(); ++i)
    cells_.at(i).resize(
        cell_count(static_cast<CoverageCriterion>(i), profile.lowest.size(), options));
}

void Coverage::add(const Activations& activations) {
  for (Index row = 0; row < activations.means.rows(); ++row) add_neurons(activations, row);
  images_ += activations.predictions.size();
  const Matrix traces = profile_.traces(activations);
  add_surprises(CoverageCriterion::lsc,
                profile_.surprise.likelihood(traces, activations.predictions),
                options_.most_likelihood_surprise);
  add_surprises(CoverageCriterion::dsc, profile_.surprise.distance(traces, activations.predictions),
                options_.most_distance_surprise);
}

void Coverage::add_neurons(const Activations& activations, Index row) {
  for (std::size_t i = 0; i < kNeuronCriteria; ++i) {
    const auto criterion = static_cast<CoverageCriterion>(i);
    bool gained = false;
    for (const Index cell : cells_reached(criterion, profile_, options_, activations, row)) {
      gained |= !cells(criterion)[cell];
      cells(criterion)[cell] = true;
    }
    if (gained && criterion == CoverageCriterion::nc) covering_.push_back(images_ + row);
  }
}

void Coverage::add_surprises(CoverageCriterion criterion, const Vector& surprises, float most) {
  for (const double surprise : surprises) {
    if (std::isfinite(surprise)) surprises_[criterion].push_back(static_cast<float>(surprise));
    if (surprise > 0 && surprise <= most) {
      cells(
          criterion)[static_cast<std::size_t>(std::ceil(surprise / most * options_.sections)) - 1] =
          true;
    }
  }
}

std::optional<float> Coverage::median_surprise(CoverageCriterion criterion) const {
  if (!surprises_.contains(criterion)) return {};
  const std::vector<float>& values = surprises_.at(criterion);
  return quantile(Eigen::Map<const Vector>(values.data(), std::ssize(values)), 0.5);
}

double Coverage::share(CoverageCriterion criterion) const {
  const std::vector<bool>& all = cells_.at(static_cast<std::size_t>(criterion));
  return share_of(all.begin(), std::ssize(all));
}

double Coverage::share(CoverageCriterion criterion, const NeuronLayer& layer) const {
  const std::vector<bool>& all = cells_.at(static_cast<std::size_t>(criterion));
  const Index per_neuron = std::ssize(all) / profile_.lowest.size();
  return share_of(all.begin() + layer.first * per_neuron, layer.size * per_neuron);
}

}  // namespace faultline::oracle
