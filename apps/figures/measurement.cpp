#include "apps/figures/measurement.hpp"

#include <fmt/format.h>

#include "data/text.hpp"
#include "oracle/scores/flips.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline::apps {
namespace {

/// The decimals that were written, not those of the nearest double: 0.1307, not 0.13070000708.
Json as_written(const std::vector<float>& values) {
  Json list = Json::array();
  for (const float value : values)
    list.push_back(data::parse_number(fmt::format("{}", value)).value_or(value));
  return list;
}

}  // namespace

Json model_json(const oracle::Model& model) {
  const auto& [range, mean, deviation, pixel_mean, bgr] = model.scaling;
  const auto [height, width, channels] = model.form.image;
  Json files = Json::array();
  for (const Path& file : model.network->facts.files) {
    files.push_back({{"path", std::filesystem::absolute(file).lexically_normal()},
                     {"sha256", data::sha256_of_file(file)}});
  }
  return {{"name", model.title},
          {"format", model.network->facts.format},
          {"files", files},
          {"preprocessing", model.scaling.describe()},
          {"layout", oracle::kLayoutNames.at(static_cast<std::size_t>(model.form.layout))},
          {"input_size", {height, width}},
          {"channels", channels == 1 ? "grey"
                       : bgr         ? "bgr"
                                     : "rgb"},
          {"range", as_written({range})[0]},
          {"mean", as_written(mean)},
          {"std", as_written(deviation)},
          {"pixel_mean", !pixel_mean.empty()},
          {"output", model.reading.output},
          {"outputs", oracle::kOutputKindNames.at(static_cast<std::size_t>(model.reading.kind))},
          {"labels", model.reading.columns}};
}

Json inputs_json(const std::vector<oracle::Model>& models, const data::Dataset& dataset) {
  Json result{
      {"data",
       {{"path", std::filesystem::absolute(dataset.path).lexically_normal()},
        {"split", data::name_of(dataset.measuring_split())},
        {"images", dataset.measuring().count()},
        {"shape", {dataset.shape().height, dataset.shape().width, dataset.shape().channels}},
        {"class_names", dataset.class_names}}},
      {"models", Json::array()}};
  for (const oracle::Model& model : models) result["models"].push_back(model_json(model));
  return result;
}

Json measure(const std::vector<oracle::Model>& models, const data::Dataset& dataset) {
  const data::ImageSet& images = dataset.measuring();
  Json result = inputs_json(models, dataset);
  result["flips"] = Json::array();
  std::vector<Matrix> answers;
  for (const oracle::Model& model : models) {
    const Matrix& own = answers.emplace_back(model.log_probabilities(images.images));
    result["models"][answers.size() - 1]["accuracy"] = oracle::accuracy(own, images.labels);
    for (std::size_t first = 0; first + 1 < answers.size(); ++first) {
      const oracle::Flips flips = oracle::count_flips(answers[first], own, images.labels);
      result["flips"].push_back({{"first", first},
                                 {"second", answers.size() - 1},
                                 {"total", flips.total()},
                                 {"only_first_wrong", flips.only_first_wrong},
                                 {"only_second_wrong", flips.only_second_wrong},
                                 {"both_wrong", flips.both_wrong_differently},
                                 {"p_value", flips.p_value()}});
    }
  }
  return result;
}

std::string flips_sentence(const Json& measurement, const Json& flips) {
  const auto name = [&](const char* which) {
    return measurement.at("models")
        .at(flips.at(which).get<std::size_t>())
        .at("name")
        .get<std::string>();
  };
  const std::string images = data::with_commas(measurement.at("data").at("images"));
  if (flips.at("total") == 0)
    return fmt::format("{} and {} agree on all {} real images.", name("first"), name("second"),
                       images);
  const int first = flips.at("only_first_wrong");
  const int second = flips.at("only_second_wrong");
  const double chance = flips.at("p_value");
  return fmt::format(
      "On {} real images they disagree on {}: {} is wrong and {} right on {}, and the reverse on "
      "{}. {} (McNemar's test, p {}).",
      images, data::with_commas(flips.at("total")), name("first"), name("second"),
      data::with_commas(first), data::with_commas(second),
      chance < oracle::kSignificance
          ? name(first < second ? "first" : "second") + " is the more accurate"
          : "Neither is clearly more accurate",
      chance < 0.001 ? "< 0.001" : fmt::format("= {:.2g}", chance));
}

}  // namespace faultline::apps
