#include "apps/options/referee_options.hpp"

#include "apps/figures/measurement.hpp"
#include "data/error.hpp"
#include "oracle/referee/training.hpp"

namespace faultline::apps {

Options referee_options() {
  return {{"strictness", "S", "From -2 to 6. Higher gives fewer findings with clearer labels (0)."},
          {"referee", "MODEL", "A stronger classifier of your own, to give the labels."}};
}

RefereeChoice::RefereeChoice(const Arguments& arguments, const data::Dataset* real,
                             const std::vector<oracle::Model>& tested, Console& console)
    : strictness_(static_cast<float>(arguments.number("strictness", -2, 6).value_or(0))) {
  if (!arguments.has("referee")) return;
  if (real == nullptr)
    throw InputError("--referee", "its threshold is set on real labelled images", "Add --real D.");
  model_ = std::make_shared<oracle::Model>(
      open_models({oracle::card_for(arguments.path("referee"))}, *real, console).at(0));
  const data::ImageView some = real->measuring().images.view().slice(
      0, std::min<std::size_t>(64, real->measuring().count()));
  for (const oracle::Model& model : tested) {
    if (model.log_probabilities(some).isApprox(model_->log_probabilities(some), 1e-4F)) {
      throw InputError(arguments.path("referee"),
                       "it answers as the tested model " + model.title +
                           " does, so it could never find that one wrong",
                       "Give an independent classifier, or leave --referee out.");
    }
  }
}

oracle::Referee RefereeChoice::applied_to(oracle::Referee referee,
                                          const data::Dataset* real) const {
  referee.strictness = strictness_;
  // Its own training images would flatter the referee, so its held-out figures then stand.
  if (real == nullptr || (!model_ && (strictness_ == 0 || !real->has_unseen_split())))
    return referee;
  const oracle::Shape sides = referee.judge.session().input_shape();
  const data::ImageSet some = measuring_sample(
      *real, {static_cast<int>(sides[1]), static_cast<int>(sides[2]), static_cast<int>(sides[0])});
  if (model_) oracle::adopt_labeller(referee, model_, some);
  oracle::measure_acceptance(referee, some);
  return referee;
}

Json RefereeChoice::json() const {
  Json result{{"strictness", strictness_}, {"model", model_ ? Json(model_->name()) : Json()}};
  if (model_) result["files"] = model_json(*model_)["files"];
  return result;
}

void warn_of_stronger_models(const oracle::Calibration& referee, const Json& measurement,
                             Console& console) {
  for (const Json& model : measurement.at("models")) {
    const double accuracy = model.at("accuracy");
    const double variance =
        accuracy * (1 - accuracy) / measurement.at("data").at("images").get<double>() +
        referee.accuracy * (1 - referee.accuracy) / referee.images;
    if (accuracy <= referee.accuracy + 2 * std::sqrt(variance)) continue;
    console.warn(fmt::format(
        "The referee is weaker on real images than {} ({} against {}), so where they differ the "
        "referee may be the one that is wrong. "
        "Train it for longer, or give a stronger classifier with --referee.",
        model.at("name").get<std::string>(), percent(referee.accuracy, 1), percent(accuracy, 1)));
  }
}

}  // namespace faultline::apps
