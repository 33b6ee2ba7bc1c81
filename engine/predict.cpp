#include <cmath>

#include "core/error.hpp"
#include "data/dataset.hpp"
#include "data/formats/npy.hpp"
#include "engine/engine.hpp"
#include "engine/figures/measurement.hpp"
#include "engine/figures/scores.hpp"
#include "engine/inputs/inputs.hpp"
#include "engine/inputs/photos.hpp"
#include "engine/job.hpp"
#include "engine/options/option.hpp"
#include "engine/options/tables.hpp"
#include "engine/runs/outputs.hpp"
#include "engine/runs/run_folder.hpp"
#include "oracle/models/model.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline {
namespace {

Matrix raw_outputs_on(const oracle::Model& model, const data::Dataset& dataset, Job& job) {
  const data::ImageSet& images = dataset.measuring();
  if (images.files.empty()) return model.raw_outputs(images.images);
  Matrix outputs(images.count(),
                 model.raw_outputs(data::Images::blank(model.form.image, 1)).cols());
  const auto rows =
      for_each_original(images, dataset, {}, job, [&](std::size_t row, data::ImageView image) {
        outputs.row(static_cast<Index>(row)) = model.raw_outputs(image);
      });
  if (rows.size() < images.count())
    throw InputError("predict", "it was stopped", "Nothing was written.");
  return outputs;
}

}  // namespace

PredictResult predict(const PredictOptions& options, const Context& context) {
  validate(options, predict_table);
  Job job("predict", context, {options, predict_table});
  const Path path = Outputs(job, options.output).file({".npy"});
  const oracle::Card card =
      card_as_in_run(job.card(options.model), job.required(options.data.path, "data"));
  const auto [dataset, models] = load_images_to_label(options.data, job, {card});
  const oracle::Model& model = models[0];
  const data::ImageSet& images = dataset.measuring();
  const Matrix outputs = raw_outputs_on(model, dataset, job);
  const Matrix answers = model.mapping.log_probabilities(outputs);
  warn_of_missing_answers(model, answers, job);
  const Matrix probabilities = answers.unaryExpr(
      [](float score) { return score == oracle::kNotANumberScore ? NAN : std::exp(score); });
  const Matrix& written = options.raw ? outputs : probabilities;
  write_file(path, data::encode_npy({written.data(),
                                     {images.count(), static_cast<std::size_t>(written.cols())}}));

  PredictResult result{path, written.rows(), data::name_of(dataset.measuring_split()),
                       probabilities.cols(), model.scaling.describe()};
  if (!images.labels.empty()) result.accuracy = oracle::accuracy(answers, images.labels);
  return result;
}

}  // namespace faultline
