#include <fmt/ranges.h>

#include "apps/cli/command.hpp"
#include "apps/figures/scores.hpp"
#include "apps/options/classes.hpp"
#include "apps/options/generator_checks.hpp"
#include "apps/runs/run_folder.hpp"
#include "data/error.hpp"
#include "data/text.hpp"
#include "oracle/coverage/neurons.hpp"

namespace faultline::apps {
namespace {

constexpr Index kMostFeatures = 4096;
constexpr std::size_t kFewImages = 1000;
constexpr Index kInceptionFeatures = 2048;
constexpr int kInceptionSide = 299;

struct Extractor {
  std::string name;
  Features features;
};

const oracle::NeuronLayer& chosen_layer(const std::vector<oracle::NeuronLayer>& layers,
                                        const Arguments& arguments) {
  if (!arguments.has("layer")) return oracle::feature_layer(layers);
  const int number = data::parse_whole(arguments.text("layer").value_or("")).value_or(0);
  if (number >= 1 && number <= std::ssize(layers)) return layers[number - 1];
  std::vector<std::string> names;
  names.reserve(layers.size());
  for (const oracle::NeuronLayer& layer : layers)
    names.push_back(fmt::format("{} ({})", layer.name, layer.size));
  arguments.reject("layer",
                   fmt::format("\"output\", or the number of one of: {}", fmt::join(names, ", ")));
}

Extractor model_extractor(const oracle::Model& model, data::ImageShape shape,
                          const Arguments& arguments) {
  if (arguments.text("layer") == "output") {
    return {"the output of " + model.title,
            [&model](data::ImageView images) { return model.raw_outputs(images); }};
  }
  oracle::NeuronGraph network(require_graph(model, shape, "only `--layer output` can be read"));
  oracle::NeuronLayer layer = chosen_layer(network.layers, arguments);
  layer.first = 0;
  network.layers = {layer};
  return {fmt::format("layer {} of {}", layer.name, model.title),
          [probe = oracle::Probe(network, oracle::NeuronScaling::adapt, model.title)](
              data::ImageView images) { return probe.read(images).means; }};
}

/// The set, with its labels as the real data's classes, or without them where they are not.
data::ImageSet matched_set(data::Dataset set, const data::Dataset& real, Console& console) {
  data::ImageSet images = std::move(set.splits.at(set.measuring_split()));
  if (images.images.shape != real.shape()) {
    console.note(fmt::format("The set's {} images are converted to {}.",
                             images.images.shape.describe(), real.shape().describe()));
    images.images = data::converted(images.images, real.shape());
  }
  try {
    images.labels = as_classes_of(images, set.class_names, real, set.path).labels;
  } catch (const InputError&) {
    console.note(
        "The set is not labelled with the real data's classes, so there are no scores by class.");
    images.labels.clear();
  }
  return images;
}

std::string classes_table(const Json& classes) {
  if (classes.empty()) return "";
  Table rows{{"class", "images", "frechet", "precision", "recall", "vendi", "copies"}};
  for (const Json& entry : classes) {
    std::vector<std::string> row{entry["name"]};
    while (row.size() < rows[0].size()) {
      const std::string& key = rows[0][row.size()];
      row.push_back(score_text(entry[key]) +
                    (entry["real"].is_null() ? "" : " (" + score_text(entry["real"][key]) + ")"));
    }
    rows.push_back(row);
  }
  return "\nBy class, with real images' scores in brackets:\n" + table(rows);
}

Exit run_score(const Arguments& given, Console& console) {
  Arguments arguments = given;
  arguments.set("data", arguments.path("real"));
  const std::string source =
      arguments.text("features").value_or(arguments.has("generator") ? "referee" : "pixels");
  std::vector<oracle::Card> cards;
  if (source != "referee" && source != "pixels") cards.push_back(oracle::card_for(source));
  if (cards.empty() && arguments.has("layer"))
    throw InputError("--layer", "there is no model to read it from", "Add --features MODEL.");
  auto [real, models] = load_inputs(arguments, console, cards, oracle::Purpose::predicting);
  std::optional<gan::GeneratorFile> file;
  if (source == "referee" || arguments.has("generator")) {
    file = load_generator_for(arguments.path("generator"), real, console);
    for (auto& [split, images] : real.splits)
      images.images = data::converted(images.images, file->shape);
  }
  const Path path = arguments.operands()[0];
  data::ImageSet set = matched_set(load_set(path, arguments, console, false), real, console);
  if (const auto limit = arguments.count("limit")) set.truncate(*limit);

  Extractor extractor{"pixels", data::to_planar};
  if (file && source == "referee")
    extractor = {"the referee's judge", [&judge = file->referee.judge](data::ImageView images) {
                   return judge.look(images).features;
                 }};
  if (!models.empty()) extractor = model_extractor(models[0], real.shape(), arguments);
  const Index dimensions = extractor.features(set.images[0]).cols();
  if (dimensions > kMostFeatures) {
    throw InputError("--features",
                     fmt::format("{} gives {} features, and the limit is {}", extractor.name,
                                 dimensions, kMostFeatures),
                     "Give --generator for the referee's features, or a smaller layer of a model.");
  }
  if (arguments.flag("inception") && (dimensions != kInceptionFeatures || models.empty() ||
                                      models[0].form.image.height != kInceptionSide)) {
    throw InputError("--inception", "these are not 2,048 features of 299x299 images",
                     "Give Inception-v3 as --features, and its last pooling as --layer.");
  }

  const data::Random random(seed_of(arguments));
  const oracle::Likeness likeness =
      file ? file->referee.likeness : oracle::Likeness::learn(real.training().images, random);
  const Scorer scorer{extractor.features, likeness, random};
  Json scores = scorer.score(set, {real.measuring(), real.training()});
  if (scores.is_null())
    throw InputError(set.count() < 2 ? path : real.path, "one image has no spread to score",
                     "Give at least two.");
  scores["classes"] =
      scorer.score_classes(set, {real.measuring(), real.training()}, real.class_names);
  if (const auto run = RunFolder::at(path))
    score_kinds(run->read_findings().usable().slice(0, set.count()), scores);
  if (!set.labels.empty() &&
      set.present_classes().size() < real.measuring().present_classes().size()) {
    console.note(fmt::format(
        "The set has only {} of the {} classes, and is compared with real images of those.",
        set.present_classes().size(), real.measuring().present_classes().size()));
  }
  scores["features"] = extractor.name;
  if (arguments.flag("inception")) scores["fid"] = scores["frechet"];
  if (std::min(set.count(), real.measuring().count()) < kFewImages)
    console.note(
        "With so few images the Fréchet distance is far too high. Compare it only with the real "
        "images' beside it.");
  scores["notes"] = console.notes();
  console.result(
      fmt::format("Features: {} ({}).\n{}{}", extractor.name, data::with_commas(dimensions),
                  table(score_rows(scores, "the set")), classes_table(scores["classes"])),
      scores);
  return kDone;
}

}  // namespace

Command score_command() {
  return {
      "score",
      "SET --real D [--generator gen.h5] [--features X]",
      "Score a set's realism and diversity, beside real images'.",
      1,
      1,
      joined({{{"real", "PATH", "The real images: a file or a folder (docs/data.md)."},
               {"generator", "gen.h5", "Its referee gives the features, and its size the images'."},
               {"features", "X",
                "referee, pixels or a model (referee with --generator, or else pixels)."},
               {"layer", "N",
                "The model's layer, by number, or \"output\" (the last before the logits)."},
               {"inception", "",
                "The model is Inception-v3 with the FID weights, so call the distance FID."}},
              without(data_options(), {"data"})}),
      run_score,
      {"run --real images --generator gen.h5"}};
}

}  // namespace faultline::apps
