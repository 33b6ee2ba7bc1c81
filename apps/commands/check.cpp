#include <fmt/ranges.h>

#include "apps/cli/command.hpp"
#include "apps/figures/measurement.hpp"
#include "apps/options/inputs.hpp"
#include "apps/options/outputs.hpp"
#include "data/text.hpp"

namespace faultline::apps {
namespace {

/// Adds what the model supports to its entry, and returns the entry as text.
std::string describe(const oracle::Model& model, data::ImageShape images, Json& entry) {
  std::string supports = "answers, gradients, neurons and retraining";
  bool white_box = true;
  try {
    std::ignore = model.graph(images);
  } catch (const oracle::GraphError& reason) {
    white_box = false;
    entry["black_box_because"] = reason.what();
    supports = fmt::format("answers only, as a black box ({})", reason.what());
  }
  entry["supports"] = {{"answers", true},
                       {"gradients", white_box},
                       {"neurons", white_box},
                       {"retraining", white_box}};
  const bool stated =
      (model.card.scaling && !model.card.guessed_scaling) || model.network->facts.takes_unit_pixels;
  return fmt::format("{} ({})\n", model.title, model.network->facts.format) +
         table({{"  input", fmt::format("{}, {}", model.form.image.describe(),
                                        entry["layout"].get<std::string>())},
                {"  preprocessing", model.scaling.describe() +
                                        (stated ? " (as stated)" : " (worked out from the data)")},
                {"  outputs", entry["outputs"].get<std::string>() +
                                  (model.reading.is_identity()
                                       ? ""
                                       : fmt::format("; the classes are outputs {}",
                                                     fmt::join(model.reading.columns, ", ")))},
                {"  accuracy", percent(entry["accuracy"])},
                {"  supports", supports}});
}

/// Where each model's card goes, all claimed before any is written.
std::vector<Path> card_paths(const Arguments& arguments, const std::vector<oracle::Model>& models) {
  if (!arguments.has("output")) return {};
  const Path output = arguments.path("output");
  const bool one_file = data::extension_of(output) == ".ini";
  if (one_file && models.size() > 1)
    arguments.reject("output", "a folder, since there are several models");
  std::vector<Path> paths;
  for (const oracle::Model& model : models) {
    const std::string stem = model.card.source.stem();
    Path path = one_file ? output : output / (stem + ".ini");
    for (int number = 2; std::ranges::count(paths, path) > 0; ++number)
      path = output / fmt::format("{}-{}.ini", stem, number);
    claim(paths.emplace_back(path), arguments);
    if (!model.scaling.pixel_mean.empty()) claim(oracle::pixel_mean_path(path), arguments);
  }
  return paths;
}

Exit run_check(const Arguments& arguments, Console& console) {
  const auto [dataset, models] = load_inputs(arguments, console, operand_cards(arguments));
  const std::vector<Path> cards = card_paths(arguments, models);
  Json result = measure(models, dataset, dataset.measuring(), console);
  std::string text =
      fmt::format("{}: {} {} images in {} classes (split: {})\n", dataset.path.native(),
                  data::with_commas(result["data"]["images"]), dataset.shape().describe(),
                  dataset.class_count(), data::name_of(dataset.measuring_split()));
  for (std::size_t i = 0; i < models.size(); ++i) {
    text += "\n" + describe(models[i], dataset.shape(), result["models"][i]);
    if (cards.empty()) continue;
    models[i].save_card(cards[i]);
    result["models"][i]["card"] = cards[i];
    text += fmt::format("  Wrote {}\n", cards[i].native());
  }
  for (const Json& flips : result["flips"]) text += "\n" + flips_sentence(result, flips) + "\n";
  result["notes"] = console.notes();
  result["warnings"] = console.warnings();
  console.result(text, result);
  return kDone;
}

}  // namespace

Command check_command() {
  return {"check",
          "MODEL... --data D",
          "Work out each model's preprocessing; show accuracy and flips on real data.",
          1,
          1000,
          joined({data_options(),
                  output_options("PATH",
                                 "Write model cards into this folder, or one as this .ini file.")}),
          run_check,
          {"old.h5 new.onnx --data images", "model.onnx --data images -o model.ini"}};
}

}  // namespace faultline::apps
