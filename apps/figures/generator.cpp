#include "apps/figures/generator.hpp"

namespace faultline::apps {
namespace {

Json fidelity_json(const gan::Fidelity& fidelity) {
  return {{"label_kept", fidelity.label_kept},
          {"precision", fidelity.precision},
          {"recall", fidelity.recall}};
}

}  // namespace

Json tuning_json(const gan::GeneratorFile& file) {
  if (!file.tuning) return nullptr;
  const gan::Tuning& tuning = *file.tuning;
  Json curves = Json::object();
  for (Index column = 0; tuning.curves.rows() > 0 && column < tuning.curves.cols(); ++column) {
    const auto values = tuning.curves.col(column);
    curves[tuning.curve_names[column]] = std::vector<float>(values.begin(), values.end());
  }
  return {{"goal", gan::kGoalNames.at(static_cast<std::size_t>(tuning.goal))},
          {"targets", tuning.target_names},
          {"steps", tuning.steps},
          {"back_offs", tuning.back_offs},
          {"curves", curves}};
}

Json referee_json(const oracle::Referee& referee) {
  const oracle::Calibration& calibration = referee.calibration;
  return {{"held_out_images", calibration.images},
          {"accuracy", calibration.accuracy},
          {"accepted", calibration.accepted},
          {"accepted_accuracy", calibration.accepted_accuracy},
          {"least_confidence", calibration.confidence},
          {"strictness", referee.strictness},
          {"model", referee.labeller ? Json(referee.labeller->name()) : Json()},
          {"copy_radius", referee.likeness.radius()}};
}

Json quality_json(const gan::GeneratorFile& file) {
  const gan::Quality& drawn = file.drawn_quality();
  if (drawn.classes.empty()) return nullptr;
  Json quality = fidelity_json(drawn.samples);
  quality["real"] = fidelity_json(drawn.real);
  if (drawn.frechet) quality["frechet"] = *drawn.frechet;
  if (drawn.real_frechet) quality["real"]["frechet"] = *drawn.real_frechet;
  for (const gan::ClassQuality& entry : drawn.classes) {
    Json row{{"name", file.class_names.at(entry.label)},
             {"training_images", entry.training_images},
             {"variety", entry.variety}};
    row.update(fidelity_json(entry.samples));
    quality["classes"].push_back(row);
  }
  return quality;
}

}  // namespace faultline::apps
