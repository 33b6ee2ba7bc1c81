#include "engine/figures/coverage.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "engine/options/option.hpp"

namespace faultline {
namespace {

/// Activations can take far more memory than pixels.
constexpr std::size_t kLargestPart = 2048;

constexpr std::array<std::string_view, 3> kScalingMeanings{
    "its channel's mean absolute value, min-max scaled over the layer's neurons",
    "its channel's mean after min-max scaling the layer's whole tensor",
    "its channel's mean, min-max scaled over the layer's neurons"};

data::Images some_of(const data::ImageSet& set, std::size_t count, data::ImageShape shape) {
  return data::converted(data::select(set.images, Random(0).choose(count, set.count())), shape);
}

template <class... Layer>
NeuronCoverage neuron_shares(const oracle::Coverage& coverage, const Layer&... layer) {
  using enum oracle::CoverageCriterion;
  return {coverage.share(nc, layer...), coverage.share(kmnc, layer...),
          coverage.share(nbc, layer...), coverage.share(snac, layer...),
          coverage.share(tknc, layer...)};
}

CoverageShares all_shares(const oracle::Coverage& coverage) {
  return {neuron_shares(coverage), coverage.share(oracle::CoverageCriterion::lsc),
          coverage.share(oracle::CoverageCriterion::dsc)};
}

}  // namespace

CoverageMeter::CoverageMeter(const oracle::Graph& graph, const std::string& name,
                             data::ImageShape shape, const data::Dataset& dataset,
                             const CoverageOptions& options)
    : options_{
          .scaling = chosen<oracle::NeuronScaling>(options.scaling, oracle::kNeuronScalingNames),
          .threshold = static_cast<float>(options.threshold),
          .sections = options.sections,
          .top_k = options.top_k},
      shape_(shape),
      profile_images_(std::min<std::size_t>(options.profile, dataset.training().count())),
      probe_(oracle::NeuronGraph(graph), options_.scaling, name),
      profile_(probe_.layers(), probe_.read(some_of(dataset.training(), profile_images_, shape))) {
  oracle::Coverage coverage(profile_, options_);
  add(coverage, dataset.measuring().images);
  real_ = figures(coverage);
  real_.split = data::name_of(dataset.measuring_split());
}

void CoverageMeter::add(oracle::Coverage& coverage, data::ImageView images) const {
  for (std::size_t first = 0; first < images.count(); first += kLargestPart) {
    const data::ImageView part =
        images.slice(first, std::min(kLargestPart, images.count() - first));
    coverage.add(probe_.read(data::converted(part, shape_)));
  }
}

CoverageFigures CoverageMeter::figures(const oracle::Coverage& coverage) const {
  CoverageFigures result{all_shares(coverage), static_cast<std::int64_t>(coverage.images()),
                         coverage.covering_images(),
                         coverage.median_surprise(oracle::CoverageCriterion::lsc),
                         coverage.median_surprise(oracle::CoverageCriterion::dsc)};
  for (const oracle::NeuronLayer& layer : profile_.layers)
    result.layers.push_back({neuron_shares(coverage, layer), layer.name, layer.size});
  return result;
}

CoverageInfo CoverageMeter::beside_real(const oracle::Coverage& coverage) const {
  const auto scaling = static_cast<std::size_t>(options_.scaling);
  const std::string definition = fmt::format(
      "The model has {} neurons: the channels and units of {} layers. "
      "NC counts one when {} is above "
      "{} ({}). The other criteria use plain channel means, and {} "
      "training images for ranges and "
      "densities. KMNC, LSC and DSC have {} sections, and TKNC takes "
      "the top {}. Surprise is that of "
      "layer {}, up to {} for LSC and {} for DSC.",
      with_commas(probe_.neuron_count()), profile_.layers.size(), kScalingMeanings.at(scaling),
      options_.threshold, oracle::kNeuronScalingNames.at(scaling),
      with_commas(static_cast<std::int64_t>(profile_images_)), with_commas(options_.sections),
      options_.top_k, profile_.surprise_layer().name, options_.most_likelihood_surprise,
      options_.most_distance_surprise);
  return {figures(coverage), real_, probe_.neuron_count(),
          std::string(oracle::kNeuronScalingNames.at(scaling)), definition};
}

CoverageInfo CoverageMeter::measure(data::ImageView images) const {
  oracle::Coverage coverage(profile_, options_);
  add(coverage, images);
  return beside_real(coverage);
}

CoverageInfo CoverageMeter::measure(const data::Findings& findings) const {
  oracle::Coverage coverage(profile_, options_);
  std::vector<CoverageMoment> over_time;
  // Finding by finding at first, when coverage rises fastest.
  for (std::size_t done = 0; done < findings.records.size(); done = coverage.images()) {
    const std::size_t size = std::min(done < 32 ? 1 : done / 4, findings.records.size() - done);
    add(coverage, findings.images.view().slice(done, size));
    const data::Finding& last = findings.records[done + size - 1];
    over_time.push_back(
        {all_shares(coverage), static_cast<std::int64_t>(done + size), last.query, last.seconds});
  }
  CoverageInfo result = beside_real(coverage);
  result.over_time = std::move(over_time);
  return result;
}

}  // namespace faultline
