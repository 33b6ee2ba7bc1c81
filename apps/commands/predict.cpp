#include <fmt/format.h>

#include "apps/cli/command.hpp"
#include "apps/figures/measurement.hpp"
#include "apps/options/inputs.hpp"
#include "apps/options/outputs.hpp"
#include "apps/runs/run_folder.hpp"
#include "data/formats/npy.hpp"
#include "data/text.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline::apps {
namespace {

Exit run_predict(const Arguments& arguments, Console& console) {
  const bool raw = arguments.flag("raw");
  const Path path = output_file(arguments, {".npy"});
  const oracle::Card card = card_as_in_run(operand_cards(arguments)[0], arguments.path("data"));
  const auto [dataset, models] = load_images_to_label(arguments, console, {card});
  const oracle::Model& model = models[0];
  const data::ImageSet& images = dataset.measuring();
  const Matrix outputs = model.raw_outputs(images.images);
  const Matrix answers = model.reading.log_probabilities(outputs);
  warn_of_missing_answers(model, answers, console);
  const Matrix probabilities = answers.unaryExpr(
      [](float score) { return score == oracle::kNotANumberScore ? NAN : std::exp(score); });
  const Matrix& written = raw ? outputs : probabilities;
  data::write_file(
      path, data::encode_npy(
                {written.data(), {images.count(), static_cast<std::size_t>(written.cols())}}));

  Json result{{"output", path},
              {"images", images.count()},
              {"split", data::name_of(dataset.measuring_split())},
              {"classes", probabilities.cols()},
              {"preprocessing", model.scaling.describe()},
              {"accuracy", nullptr}};
  std::string text = fmt::format(
      "Wrote {} for {} images (split: {}) to {}. Preprocessing: {}.",
      raw ? "raw outputs" : "probabilities", data::with_commas(written.rows()),
      data::name_of(dataset.measuring_split()), path.native(), model.scaling.describe());
  if (!images.labels.empty()) {
    result["accuracy"] = oracle::accuracy(answers, images.labels);
    text += fmt::format(" Accuracy: {}.", percent(result["accuracy"]));
  }
  console.result(text + "\n", result);
  return kDone;
}

}  // namespace

Command predict_command() {
  return {"predict",
          "MODEL --data D -o p.npy",
          "Write a model's class probabilities, float32 [images, classes].",
          1,
          1,
          joined({data_options(),
                  output_options("p.npy", "The file to write."),
                  {{"raw", "", "Write the outputs as the model gives them."}}}),
          run_predict,
          {"model.onnx --data images -o probabilities.npy"}};
}

}  // namespace faultline::apps
