#include "oracle/coverage/meter.hpp"

#include <fmt/format.h>

#include "core/budget.hpp"
#include "core/pieces.hpp"
#include "core/random.hpp"
#include "core/text.hpp"
#include "data/transforms.hpp"

namespace faultline::oracle {
namespace {

/// Activations can take far more memory than pixels.
constexpr std::size_t kLargestPart = 2048;

constexpr std::array<std::string_view, 3> kScalingMeanings{
    "its channel's mean absolute value, min-max scaled over the layer's neurons",
    "its channel's mean after min-max scaling the layer's whole tensor",
    "its channel's mean, min-max scaled over the layer's neurons"};

Pace pace_for(data::ImageShape shape, std::optional<double> seconds) {
  return {"coverage", shape.count_at_same_cost(128), seconds, shape.count_at_same_cost(512)};
}

template <class... Layer>
NeuronCoverage neuron_shares(const Coverage& coverage, const Layer&... layer) {
  using enum CoverageCriterion;
  return {coverage.share(nc, layer...), coverage.share(kmnc, layer...),
          coverage.share(nbc, layer...), coverage.share(snac, layer...),
          coverage.share(tknc, layer...)};
}

CoverageShares all_shares(const Coverage& coverage) {
  return {neuron_shares(coverage), coverage.share(CoverageCriterion::lsc),
          coverage.share(CoverageCriterion::dsc)};
}

}  // namespace

CoverageMeter::CoverageMeter(const Graph& graph, const MeterSetup& setup, Monitor& monitor)
    : options_(setup.options),
      shape_(setup.training.shape()),
      probe_(NeuronGraph(graph), options_.scaling, setup.name),
      profile_(probe_.layers(), read_profile(setup, monitor)),
      real_(figures(coverage_of(setup.measuring, share_of_time(setup.seconds, 0.5), monitor))) {
  real_.split = setup.split;
}

Activations CoverageMeter::read_profile(const MeterSetup& setup, Monitor& monitor) {
  const data::ImageSource& real = setup.training;
  const data::Rows rows = Random(0).choose(setup.profile_images, real.count());
  Activations all;
  in_pieces(rows.size(), pace_for(shape_, share_of_time(setup.seconds, 0.5)), monitor,
            [&](std::size_t first, std::size_t size) {
              const Activations more =
                  probe_.read(real.read(real.readable(std::span(rows).subspan(first, size))));
              append_rows(all.means, more.means);
              std::ranges::copy(more.predictions, std::back_inserter(all.predictions));
            });
  profile_images_ = all.predictions.size();
  return all;
}

Coverage CoverageMeter::coverage_of(const data::ImageSource& images, std::optional<double> seconds,
                                    Monitor& monitor) const {
  const data::Rows rows =
      seconds ? Random(0).choose(images.count(), images.count()) : data::all_rows(images.count());
  Coverage coverage(profile_, options_);
  in_pieces(rows.size(), pace_for(shape_, seconds), monitor,
            [&](std::size_t first, std::size_t size) {
              const data::Rows some = images.readable(std::span(rows).subspan(first, size));
              coverage.add(probe_.read(data::converted(images.read(some), shape_)));
            });
  return coverage;
}

CoverageFigures CoverageMeter::figures(const Coverage& coverage) const {
  CoverageFigures result{all_shares(coverage), static_cast<std::int64_t>(coverage.images()),
                         coverage.covering_images(),
                         coverage.median_surprise(CoverageCriterion::lsc),
                         coverage.median_surprise(CoverageCriterion::dsc)};
  for (const NeuronLayer& layer : profile_.layers)
    result.layers.push_back({neuron_shares(coverage, layer), layer.name, layer.size});
  return result;
}

CoverageInfo CoverageMeter::beside_real(const Coverage& coverage) const {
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
      options_.threshold, kNeuronScalingNames.at(scaling),
      with_commas(static_cast<std::int64_t>(profile_images_)), with_commas(options_.sections),
      options_.top_k, profile_.surprise_layer().name, options_.most_likelihood_surprise,
      options_.most_distance_surprise);
  return {figures(coverage), real_, probe_.neuron_count(),
          std::string(kNeuronScalingNames.at(scaling)), definition};
}

CoverageInfo CoverageMeter::measure(const data::ImageSource& images, Monitor& monitor) const {
  return beside_real(coverage_of(images, {}, monitor));
}

CoverageInfo CoverageMeter::measure(const data::FindingStore& findings) const {
  Coverage coverage(profile_, options_);
  std::vector<CoverageMoment> over_time;
  // Finding by finding at first, when coverage rises fastest.
  for (std::size_t done = 0; done < findings.size(); done = coverage.images()) {
    const data::Findings part = findings.slice(
        done, std::min(done < 32 ? 1 : done / 4, shape_.count_at_same_cost(kLargestPart)));
    coverage.add(probe_.read(part.images));
    const data::Finding& last = part.records.back();
    over_time.push_back({all_shares(coverage), static_cast<std::int64_t>(coverage.images()),
                         last.query, last.seconds});
  }
  CoverageInfo result = beside_real(coverage);
  result.over_time = std::move(over_time);
  return result;
}

}  // namespace faultline::oracle
