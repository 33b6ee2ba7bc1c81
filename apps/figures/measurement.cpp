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

void warn_of_missing_answers(const oracle::Model& model, const Matrix& answers, Console& console) {
  for (const auto& [score, what] :
       {std::pair(oracle::kNotANumberScore, "NaN or infinity"),
        {oracle::kOtherOutputScore, "an output that is none of the data's classes"}}) {
    if (const int count = oracle::count_rows_of(answers, score); count > 0) {
      console.warn(fmt::format("{} answers {} on {} of {} images. Those count as wrong.",
                               model.title, what, data::with_commas(count),
                               data::with_commas(answers.rows())));
    }
  }
}

Json measure(const std::vector<oracle::Model>& models, const data::Dataset& dataset,
             const data::ImageSet& images, Console& console) {
  const auto groups = data::DuplicateGroups::of(images.images);
  Json result = inputs_json(models, dataset);
  result["data"].update({{"images", images.count()}, {"pictures", groups.count}});
  result["flips"] = Json::array();
  std::vector<Matrix> answers;
  for (const oracle::Model& model : models) {
    const Matrix& own = answers.emplace_back(model.log_probabilities(images.images));
    warn_of_missing_answers(model, own, console);
    result["models"][answers.size() - 1].update(
        {{"accuracy", oracle::accuracy(own, images.labels)},
         {"not_a_number", oracle::count_rows_of(own, oracle::kNotANumberScore)},
         {"other_output", oracle::count_rows_of(own, oracle::kOtherOutputScore)}});
    for (std::size_t first = 0; first + 1 < answers.size(); ++first) {
      const oracle::Flips flips = oracle::count_flips(answers[first], own, images.labels, groups);
      result["flips"].push_back({{"first", first},
                                 {"second", answers.size() - 1},
                                 {"total", flips.total()},
                                 {"only_first_wrong", flips.only_first_wrong},
                                 {"only_second_wrong", flips.only_second_wrong},
                                 {"both_wrong", flips.both_wrong_differently},
                                 {"ties", flips.ties},
                                 {"pictures_for_first", flips.pictures_for_first},
                                 {"pictures_for_second", flips.pictures_for_second},
                                 {"p_value", flips.p_value()}});
    }
  }
  return result;
}

std::string duplicates_and_ties(int images, int pictures, int ties) {
  std::string text;
  if (pictures < images) {
    text += fmt::format(" Of the images, {} {} of others, so the test counts {} pictures.",
                        data::with_commas(images - pictures),
                        images - pictures == 1 ? "is a near duplicate" : "are near duplicates",
                        data::with_commas(pictures));
  }
  if (ties > 0)
    text += fmt::format(" On {}, a model's top scores tie, and its first such class is its answer.",
                        data::with_commas(ties));
  return text;
}

std::string flips_sentence(const Json& measurement, const Json& flips) {
  const auto name = [&](const char* which) {
    return measurement.at("models")
        .at(flips.at(which).get<std::size_t>())
        .at("name")
        .get<std::string>();
  };
  const int count = measurement.at("data").at("images");
  const std::string images = data::with_commas(count);
  const std::string remarks = duplicates_and_ties(
      count, measurement.at("data").value("pictures", count), flips.value("ties", 0));
  if (flips.at("total") == 0)
    return fmt::format("{} and {} agree on all {} real images.{}", name("first"), name("second"),
                       images, remarks);
  const int first = flips.at("only_first_wrong");
  const int second = flips.at("only_second_wrong");
  const double chance = flips.at("p_value");
  return fmt::format(
      "On {} real images they disagree on {}: {} is wrong and {} right on {}, and the reverse on "
      "{}. {} (McNemar's test, p {}).{}",
      images, data::with_commas(flips.at("total")), name("first"), name("second"),
      data::with_commas(first), data::with_commas(second),
      chance < oracle::kSignificance ? name(flips.value("pictures_for_first", second) >
                                                    flips.value("pictures_for_second", first)
                                                ? "first"
                                                : "second") +
                                           " is the more accurate"
                                     : "Neither is clearly more accurate",
      chance < 0.001 ? "< 0.001" : fmt::format("= {:.2g}", chance), remarks);
}

}  // namespace faultline::apps
