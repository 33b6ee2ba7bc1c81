#include "oracle/detection/defects.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>

#include "core/error.hpp"
#include "oracle/detection/attempts.hpp"
#include "oracle/detection/samples.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline::oracle {
namespace {

constexpr std::size_t kProbedImages = 32;
constexpr std::size_t kProbedLargeImages = 6;
/// A calibrated range clips a few values on purpose.
constexpr double kMostClippedShare = 0.1;
/// Changes of an image's scores, as shares of their spread. Threads may add up in another order,
/// and dynamic int8 takes its steps from the batch.
constexpr float kRepeatedGap = 0.01F;
constexpr float kBatchedGap = 0.3F;

/// How many images' scores differ by more than the `gap`.
int count_changed(const Matrix& before, const Matrix& after, float gap) {
  if (before.rows() != after.rows() || before.cols() != after.cols()) return 0;
  const Matrix finite = before.array().isFinite().select(before, 0);
  const float spread = (finite.array() - finite.mean()).matrix().rowwise().norm().mean();
  return static_cast<int>(((before - after).rowwise().norm().array() > gap * spread).count());
}

std::optional<std::string> clipping(const Model& model, const Matrix& inputs) {
  const auto& range = model.network->facts.input_range;
  if (!range) return {};
  const auto [low, high] = *range;
  const float slack = (high - low) / 100;
  const double share =
      (inputs.array() < low - slack || inputs.array() > high + slack).cast<double>().mean();
  if (share <= kMostClippedShare) return {};
  return fmt::format(
      "The input of {} holds only {:.3g} to {:.3g}, and it is fed {:.3g} to {:.3g}, so {:.0f}% of "
      "the values are clipped. Calibrate it on images with that preprocessing.",
      model.title, low, high, inputs.minCoeff(), inputs.maxCoeff(), 100 * share);
}

/// A softmax of probabilities lies within narrow bounds, and a sure model reaches the upper one.
bool is_softmax_of_probabilities(const Matrix& logits) {
  const Eigen::ArrayXXf shares = log_softmax(logits).array().exp();
  const float least = 1 / (std::numbers::e_v<float> + static_cast<float>(logits.cols()) - 1);
  const float most = std::numbers::e_v<float> * least;
  return shares.minCoeff() > 0.99F * least && shares.maxCoeff() < 1.01F * most &&
         shares.maxCoeff() > 0.93F * most;
}

void add_defects_of(Model& model, const Sample& sample) {
  const auto add = [&](const char* name, const std::string& text) {
    model.defects.push_back({name, text});
    model.warnings.push_back(text);
  };
  const Network& network = *model.network;
  const Matrix inputs =
      preprocess(sample.as_shape(model.form.image),
                 {model.form.layout, model.form.image, model.form.tensor}, model.scaling);
  if (const auto text = clipping(model, inputs)) add(kClippedInput, *text);

  const auto one_by_one = [&](Index count) {
    return run_in_pieces(count, 1,
                         [&](Index row, Index size) {
                           return network.run(inputs.middleRows(row, size), model.form.tensor);
                         })
        .at(model.mapping.output);
  };
  const Matrix alone = one_by_one(inputs.rows());
  const Index repeated = std::min<Index>(inputs.rows(), 3);
  if (count_changed(alone.topRows(repeated), one_by_one(repeated), kRepeatedGap) > 0) {
    return add(kRandomNumbers,
               model.title +
                   " draws random numbers, so it answers differently each time, as a model that "
                   "was exported in training mode does. Call model.eval(), and export it again.");
  }
  try {
    const Matrix together =
        network.run_together(inputs, model.form.tensor).at(model.mapping.output);
    if (const int changed = count_changed(alone, together, kBatchedGap); changed > 1)
      add(kBatches, fmt::format("The answers of {} depend on the rest of the batch: in a batch of "
                                "{}, {} images get other scores than they do alone.",
                                model.title, inputs.rows(), changed));
  } catch (const InputError&) {
    model.network->facts.fixed_batch = 1;  // Whatever its input says.
  }

  const Matrix scores = alone(rows_with_scores(alone), Eigen::all);
  if (scores.rows() == 0 || model.mapping.is_lone || model.mapping.kind == OutputKind::logits)
    return;
  const Matrix real = model.mapping.quantisation.real_values(scores);
  model.has_sigmoids = model.mapping.kind == OutputKind::probabilities && real.maxCoeff() <= 1 &&
                       (real.rowwise().sum().array() > 1.1F).any();
  if (is_softmax_of_probabilities(to_logits(real, model.mapping.kind)))
    add("softmax", model.title + " applies softmax twice, so its probabilities are far too low.");
}

}  // namespace

void add_defects(std::vector<Model>& models, const data::Dataset& dataset) {
  const bool any_is_large = std::ranges::any_of(models, is_large, &Model::form);
  const Sample sample(dataset, any_is_large ? kProbedLargeImages : kProbedImages);
  for (Model& model : models) add_defects_of(model, sample);
}

}  // namespace faultline::oracle
