#include "engine/inputs/referee_choice.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/error.hpp"
#include "core/format.hpp"
#include "engine/inputs/inputs.hpp"
#include "oracle/models/description.hpp"
#include "oracle/referee/cnn_training.hpp"

namespace faultline {

RefereeChoice::RefereeChoice(const RefereeOptions& options, const data::Dataset* real,
                             const std::vector<oracle::Model>& tested, Job& job)
    : strictness_(static_cast<float>(options.strictness)) {
  if (options.model.empty()) return;
  if (real == nullptr)
    throw InputError("--referee", "its threshold is set on real labelled images", "Add --real D.");
  model_ =
      std::make_shared<oracle::Model>(open_models({job.card(options.model)}, *real, job).at(0));
  const data::Images some =
      data::ImageSource(real->measuring(), *real, {real->shape()}).some(64).images;
  for (const oracle::Model& model : tested) {
    if (model.log_probabilities(some).isApprox(model_->log_probabilities(some), 1e-4F)) {
      throw InputError(options.model,
                       "it answers as the tested model " + model.title +
                           " does, so it could never find that one wrong",
                       "Give an independent classifier, or leave --referee out.");
    }
  }
}

oracle::CnnReferee RefereeChoice::applied_to(oracle::CnnReferee referee,
                                             const data::Dataset* real) const {
  referee.strictness = strictness_;
  // Its own training images would flatter the referee, so its held-out figures then stand.
  if (real == nullptr || (!model_ && (strictness_ == 0 || !real->has_unseen_split())))
    return referee;
  const data::ImageSet some =
      data::ImageSource(real->measuring(), *real, {referee.shape()}).some(5000);
  if (model_) oracle::adopt_labeller(referee, model_, some);
  oracle::measure_acceptance(referee, some);
  return referee;
}

RefereeInfo RefereeChoice::info() const {
  if (!model_) return {.strictness = strictness_};
  return {.strictness = strictness_,
          .model = model_->name(),
          .files = oracle::model_info(*model_).files};
}

bool warn_of_stronger_models(const oracle::Calibration& referee, const Measurement& measurement,
                             Job& job) {
  // Where it abstains there is no finding, so only the labels that it accepts can do harm.
  const double right = std::max(referee.accuracy, referee.accepted_accuracy);
  bool is_outdone = false;
  for (const ModelInfo& model : measurement.models) {
    const double accuracy = model.accuracy.value_or(0);
    const double variance =
        accuracy * (1 - accuracy) / static_cast<double>(measurement.data.images) +
        right * (1 - right) / referee.images;
    if (accuracy <= right + 2 * std::sqrt(variance)) continue;
    is_outdone = true;
    job.warn(fmt::format(
        "The referee is weaker on real images than {} ({} against {}), so the findings are "
        "unreliable. "
        "A stronger classifier can be given with --referee.",
        model.name, percent(right, 1), percent(accuracy, 1)));
  }
  return is_outdone;
}

}  // namespace faultline
