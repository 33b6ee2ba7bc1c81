#include <cmath>

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "core/pieces.hpp"
#include "data/dataset.hpp"
#include "data/formats/npy.hpp"
#include "engine/engine.hpp"
#include "engine/inputs/inputs.hpp"
#include "engine/job.hpp"
#include "engine/options/option.hpp"
#include "engine/options/tables.hpp"
#include "engine/runs/outputs.hpp"
#include "engine/runs/run_folder.hpp"
#include "oracle/models/description.hpp"
#include "oracle/models/model.hpp"
#include "oracle/scores/probabilities.hpp"
#include "oracle/scores/set_scores.hpp"
#include "search/measurement.hpp"

namespace faultline {
namespace {

Matrix raw_outputs_on(const oracle::Model& model, const data::Dataset& dataset, Job& job) {
  const data::ImageSet& images = dataset.measuring();
  if (images.files.empty()) return model.raw_outputs(images.images);
  Matrix outputs(images.count(),
                 model.raw_outputs(data::Images::blank(model.form.image, 1)).cols());
  const data::ImageSource source(images, dataset, {dataset.shape()});
  const auto read_row = [&](std::size_t row) {
    source.read_originals(
        {&row, 1},
        [&](data::ImageView picture, std::size_t /*place*/) {
          outputs.row(static_cast<Index>(row)) = model.raw_outputs(picture);
        },
        model.needed_side());
  };
  const std::size_t done =
      in_pieces(images.count(), {"predicting"}, job, [&](std::size_t first, std::size_t size) {
        parallel_for(size, [&](std::size_t place) { read_row(first + place); });
      });
  if (done < images.count()) throw InputError("predict", "it was stopped", "Nothing was written.");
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
  const std::vector<oracle::Answer> judged = model.criterion().judge_all(
      answers, images.labels.empty() ? std::vector(images.count(), 0) : images.labels);
  search::warn_of_missing_answers(model, judged, job);
  const Matrix probabilities = answers.unaryExpr(
      [](float score) { return score == oracle::kNotANumberScore ? NAN : std::exp(score); });
  const Matrix& written = options.raw ? outputs : probabilities;
  write_file(path, data::encode_npy({written.data(),
                                     {images.count(), static_cast<std::size_t>(written.cols())}}));

  PredictResult result{path, written.rows(), data::name_of(dataset.measuring_split()),
                       probabilities.cols(), model.scaling.describe()};
  if (!images.labels.empty()) result.accuracy = oracle::accuracy(judged);
  return result;
}

}  // namespace faultline
