#include "apps/figures/coverage.hpp"

#include <fmt/format.h>

#include "data/text.hpp"
#include "data/transforms.hpp"

namespace faultline::apps {
namespace {

constexpr int kProfileImages = 10'000;
/// Activations can take far more memory than pixels.
constexpr std::size_t kLargestPart = 2048;

constexpr std::array<std::string_view, 3> kScalingMeanings{
    "its channel's mean absolute value, min-max scaled over the layer's neurons",
    "its channel's mean after min-max scaling the layer's whole tensor",
    "its channel's mean, min-max scaled over the layer's neurons"};
constexpr std::array<std::string_view, 7> kCriterionMeanings{
    "NC, neurons",           "KMNC, sections",
    "NBC, boundaries",       "SNAC, upper boundaries",
    "TKNC, top neurons",     "LSC, likelihood surprise",
    "DSC, distance surprise"};

oracle::CoverageOptions read_options(const Arguments& arguments) {
  const auto& names = oracle::kNeuronScalingNames;
  const std::string scaling = arguments.choice("scaling", {names.begin(), names.end()});
  oracle::CoverageOptions options{.scaling = static_cast<oracle::NeuronScaling>(
                                      std::ranges::find(names, scaling) - names.begin())};
  options.threshold =
      static_cast<float>(arguments.number("threshold", 0, 1).value_or(options.threshold));
  options.sections = arguments.size("sections", options.sections, 1, 10'000);
  options.top_k = arguments.size("top-k", options.top_k, 1, 10'000);
  return options;
}

data::Images some_of(const data::ImageSet& set, std::size_t count, data::ImageShape shape) {
  return data::converted(data::select(set.images, data::Random(0).choose(count, set.count())),
                         shape);
}

Json shares_json(const oracle::Coverage& coverage) {
  Json shares;
  for (std::size_t i = 0; i < oracle::kCriterionNames.size(); ++i)
    shares[oracle::kCriterionNames[i]] = coverage.share(static_cast<oracle::Criterion>(i));
  return shares;
}

}  // namespace

Options coverage_options() {
  return {{"scaling", "NAME", "A neuron's value for NC: fuzzgan, deepxplore or adapt (fuzzgan)."},
          {"threshold", "T", "The value above which NC counts a neuron (0.6)."},
          {"sections", "N", "Sections of a neuron's range, and of a surprise's (1,000)."},
          {"top-k", "N", "How many of a layer's neurons are at its top (3)."},
          {"profile", "N", "Training images that give the ranges and the surprises (10,000)."}};
}

CoverageMeter::CoverageMeter(const oracle::Graph& graph, const std::string& name,
                             data::ImageShape shape, const data::Dataset& dataset,
                             const Arguments& arguments)
    : options_(read_options(arguments)),
      shape_(shape),
      profile_images_(std::min<std::size_t>(
          arguments.size("profile", kProfileImages, 1, 10'000'000), dataset.training().count())),
      probe_(oracle::NeuronGraph(graph), options_.scaling, name),
      profile_(probe_.layers(), probe_.read(some_of(dataset.training(), profile_images_, shape))) {
  oracle::Coverage coverage(profile_, options_);
  add(coverage, dataset.measuring().images);
  real_ = figures(coverage);
  real_["split"] = data::name_of(dataset.measuring_split());
}

void CoverageMeter::add(oracle::Coverage& coverage, data::ImageView images) const {
  for (std::size_t first = 0; first < images.count(); first += kLargestPart) {
    const data::ImageView part =
        images.slice(first, std::min(kLargestPart, images.count() - first));
    coverage.add(probe_.read(data::converted(part, shape_)));
  }
}

Json CoverageMeter::figures(const oracle::Coverage& coverage) const {
  Json result{{"images", coverage.images()}};
  result.update(shares_json(coverage));
  result["covering_rows"] = coverage.covering_images();
  for (const auto& [key, criterion] :
       {std::pair("lsa", oracle::Criterion::lsc), {"dsa", oracle::Criterion::dsc}}) {
    const std::optional<float> median = coverage.median_surprise(criterion);
    result[key] = median ? Json(*median) : Json();
  }
  for (const oracle::NeuronLayer& layer : profile_.layers) {
    Json entry{{"name", layer.name}, {"neurons", layer.size}};
    for (std::size_t i = 0; i < oracle::kNeuronCriteria; ++i)
      entry[oracle::kCriterionNames[i]] = coverage.share(static_cast<oracle::Criterion>(i), layer);
    result["layers"].push_back(entry);
  }
  return result;
}

Json CoverageMeter::in_context(Json figures) const {
  const auto scaling = static_cast<std::size_t>(options_.scaling);
  figures.update(
      {{"real", real_},
       {"neurons", probe_.neuron_count()},
       {"scaling", oracle::kNeuronScalingNames.at(scaling)},
       {"definition", fmt::format("The model has {} neurons: the channels and units of {} layers. "
                                  "NC counts one when {} is above "
                                  "{} ({}). The other criteria use plain channel means, and {} "
                                  "training images for ranges and "
                                  "densities. KMNC, LSC and DSC have {} sections, and TKNC takes "
                                  "the top {}. Surprise is that of "
                                  "layer {}, up to {} for LSC and {} for DSC.",
                                  data::with_commas(probe_.neuron_count()), profile_.layers.size(),
                                  kScalingMeanings.at(scaling), options_.threshold,
                                  oracle::kNeuronScalingNames.at(scaling),
                                  data::with_commas(static_cast<std::int64_t>(profile_images_)),
                                  data::with_commas(options_.sections), options_.top_k,
                                  profile_.surprise_layer().name, options_.most_likelihood_surprise,
                                  options_.most_distance_surprise)}});
  return figures;
}

Json CoverageMeter::measure(data::ImageView images) const {
  oracle::Coverage coverage(profile_, options_);
  add(coverage, images);
  return in_context(figures(coverage));
}

Json CoverageMeter::measure(const data::Findings& findings) const {
  oracle::Coverage coverage(profile_, options_);
  Json over_time = Json::array();
  // Finding by finding at first, when coverage rises fastest.
  for (std::size_t done = 0; done < findings.records.size(); done = coverage.images()) {
    const std::size_t size = std::min(done < 32 ? 1 : done / 4, findings.records.size() - done);
    add(coverage, findings.images.view().slice(done, size));
    const data::Finding& last = findings.records[done + size - 1];
    over_time.push_back(
        {{"findings", done + size}, {"queries", last.query}, {"seconds", last.seconds}});
    over_time.back().update(shares_json(coverage));
  }
  Json result = in_context(figures(coverage));
  result["over_time"] = over_time;
  return result;
}

Table coverage_rows(const Json& coverage, const std::string& name) {
  Table rows{{"", name, "real images"}};
  const auto add = [&](std::string_view title, std::string_view key, auto text) {
    rows.push_back({std::string(title), text(coverage.at(key)), text(coverage.at("real").at(key))});
  };
  add("images", "images", [](const Json& count) { return data::with_commas(count); });
  for (std::size_t i = 0; i < oracle::kCriterionNames.size(); ++i)
    add(kCriterionMeanings[i], oracle::kCriterionNames[i],
        [](const Json& share) { return percent(share, 1); });
  add("images that suffice for the NC", "covering_rows",
      [](const Json& some) { return data::with_commas(std::ssize(some)); });
  const auto median = [](const Json& value) {
    return value.is_null() ? "none" : fmt::format("{:.2f}", value.get<double>());
  };
  add("median likelihood surprise", "lsa", median);
  add("median distance surprise", "dsa", median);
  return rows;
}

}  // namespace faultline::apps
