#include "apps/search_run.hpp"

#include <fmt/ranges.h>

#include "apps/generator_checks.hpp"
#include "apps/measurement.hpp"
#include "apps/report/report.hpp"
#include "apps/scores.hpp"
#include "data/error.hpp"

namespace faultline::apps {
namespace {

/// Coverage runs the findings through the model once more, after the search.
constexpr double kSearchShareWithCoverage = 0.85;

Json generator_json(const gan::GeneratorFile& file, const Path& path) {
  return {{"path", std::filesystem::absolute(path).lexically_normal()},
          {"sha256", data::sha256_of_file(path)},
          {"shape", {file.shape.height, file.shape.width, file.shape.channels}},
          {"steps", file.steps},
          {"quality", quality_json(file)},
          {"collapsed",
           file.generator && (file.quality.classes.empty() ||
                              std::ranges::any_of(file.quality.classes, gan::is_collapsed))},
          {"tuning", tuning_json(file)}};
}

std::string default_method(const Arguments& arguments) {
  return arguments.operands().size() == 1 && !arguments.flag("black-box") ? "fuzzgan" : "nsga2";
}

}  // namespace

SearchRun::SearchRun(std::string command, const Arguments& arguments, Console& console)
    : command_(std::move(command)),
      arguments_(arguments),
      console_(console),
      plan_(arguments, arguments.operands().size(), default_method(arguments)),
      folder_{arguments.path("output")},
      generator_path_(arguments.has("generator") ? arguments.path("generator")
                                                 : folder_.generator()),
      goal_{.share = arguments.number("coverage-goal", 0, 1),
            .most_findings = arguments.count("max-findings")} {
  if (arguments.has("generator")) {
    given_ = gan::load_generator_file(generator_path_);
    if (plan_.method->needs_generator) std::ignore = given_->require_generator(generator_path_);
  }
  inputs_ = load_inputs(arguments, console, operand_cards(arguments));
  if (given_) match_to_data(*given_, generator_path_, arguments, inputs_.dataset, console);
  shape_ =
      given_ ? given_->shape : data::fitted(inputs_.dataset.shape(), plan_.training.longest_side);
  referee_choice_.emplace(arguments, &inputs_.dataset, inputs_.models, console);
  choose_targets();
  if (!given_ || targets_) gan::require_trainable(inputs_.dataset);
  if ((goal_.share || goal_.most_findings) && plan_.method->name != "fuzzgan") {
    throw InputError(goal_.share ? "--coverage-goal" : "--max-findings",
                     plan_.method->name + " stops only on a budget",
                     "Use it with --method fuzzgan.");
  }
  folder_.claim(arguments, inputs_.models.size(), !given_ || targets_);
}

void SearchRun::choose_targets() {
  const std::vector<oracle::Model>& models = inputs_.models;
  if (!plan_.may_tune() && models.size() > 1) return;
  targets_ = targets_of(models, shape_);
  if (!targets_ && plan_.method->name == "fuzzgan" && !arguments_.has("method")) {
    console_.note(models[0].title + " gives no gradients or neurons, so the method is nsga2.");
    plan_ = SearchPlan(arguments_, 1, "nsga2");
  }
  if (!targets_ && (plan_.must_tune() || plan_.method->name == "fuzzgan"))
    targets_ = require_targets(models, shape_);
  if (!targets_) return;
  if (models.size() == 1)
    meter_.emplace(targets_->graphs[0], models[0].title, shape_, inputs_.dataset, arguments_);
  if (given_ && given_->tuning && given_->tuning->fingerprint == targets_->fingerprint()) {
    console_.note(fmt::format("The generator was already tuned for {}, so it is not tuned again.",
                              fmt::join(targets_->names, " and ")));
    targets_.reset();
  } else if (!plan_.may_tune()) {
    targets_.reset();
    if (plan_.method->name == "fuzzgan") {
      throw InputError("--black-box", "fuzzgan needs a generator that was tuned for this model",
                       "Leave --black-box out, or use --method nsga2.");
    }
  }
}

void SearchRun::tune(gan::GeneratorFile& file, const data::ImageSet& real) {
  if (!targets_ || console_.stop_requested()) return;
  const auto budget = plan_.tuning_budget(clock_.seconds(), image_seconds_);
  if (!budget) {
    console_.note(
        "With more --time, the generator would first be tuned for the models, which finds more.");
    return;
  }
  const data::Stopwatch clock;
  gan::TuneOptions options = plan_.tuning;
  options.budget = *budget;
  console_.note(tuning_sentence(*targets_) + " --black-box turns that off.");
  generator_path_ = folder_.generator();
  tune_and_save(file, real, *targets_, options, generator_path_, console_);
  tuning_seconds_ = clock.seconds();
  if (file.tuning && file.tuning->curves.rows() > 0)
    gradient_passes_ = std::llround(file.tuning->curves.col(0).maxCoeff()) * options.acgan.batch;
}

Json SearchRun::perform() {
  auto& [dataset, models] = inputs_;
  const data::Stopwatch measuring;
  Json context = measure(models, dataset);
  image_seconds_ = measuring.seconds() / static_cast<double>(dataset.measuring().count());

  const data::Stopwatch training;
  if (!given_) {
    plan_.training.budget = plan_.training_budget(clock_.seconds());
    console_.say(fmt::format("No --generator was given, so {} is trained first, and kept as {}.",
                             plan_.method->needs_generator ? "one" : "a referee",
                             generator_path_.native()));
  }
  gan::GeneratorFile file =
      given_ ? std::move(*given_)
             : train_and_save(dataset, plan_.training, generator_path_, console_);
  context["training_seconds"] = given_ ? 0 : training.seconds();
  context["data"]["training_sha256"] = data::sha256(dataset.training().images.pixels);
  note_scaling(inputs_, shape_, console_);
  data::ImageSet& real = dataset.splits.at(dataset.training_split());
  if (real.images.shape != shape_) real.images = data::converted(real.images, shape_);
  tune(file, real);
  if (console_.stop_requested())
    return {{"interrupted", true},
            {"generator", file.generator ? Json{{"path", generator_path_}} : Json()}};

  for (const std::string& warning : file.warnings()) console_.warn(warning);
  if (file.tuning && plan_.method->needs_generator && tuning_seconds_ == 0)
    console_.note(fmt::format("The generator's tuning was for {}.",
                              fmt::join(file.tuning->target_names, " and ")));
  const data::ImageSet some = measuring_sample(dataset, shape_);
  // Its own training images would flatter the referee, so its held-out figures then stand.
  const bool unseen =
      dataset.measuring_split() != dataset.training_split() || arguments_.has("referee");
  if (referee_choice_)
    file.referee = referee_choice_->applied_to(file.referee, unseen ? &some : nullptr);
  warn_of_stronger_models(file.referee.calibration, context, console_);
  const bool recognisable =
      !plan_.method->needs_generator ||
      draws_recognisably(file.plain_generator(generator_path_), models, context, console_);
  context.update({{"command", command_},
                  {"method", plan_.method->name},
                  {"seed", plan_.training.seed},
                  {"settings", plan_.settings},
                  {"reliable", recognisable && !gan::is_weak(file.referee.calibration)},
                  {"tuning_seconds", tuning_seconds_},
                  {"gradient_passes", gradient_passes_},
                  {"generator", generator_json(file, generator_path_)},
                  {"referee", referee_json(file.referee)},
                  {"report", folder_.report()}});
  return search(file, real, context);
}

Json SearchRun::search(const gan::GeneratorFile& file, const data::ImageSet& real,
                       const Json& context) {
  if (meter_) {
    goal_.probe = &meter_->probe();
    goal_.threshold = meter_->threshold();
  }
  const auto method = plan_.method->make(
      {plan_.method->needs_generator ? &file.require_generator(generator_path_) : nullptr, real,
       data::Random(plan_.training.seed).fork("search"), plan_.population, plan_.poses, goal_,
       plan_.wrong_model});
  std::vector<const oracle::Classifier*> models;
  models.reserve(inputs_.models.size());
  for (const oracle::Model& model : inputs_.models) models.push_back(&model);
  data::Budget budget{plan_.budget.count, plan_.time_left(clock_.seconds())};
  if (meter_ && budget.seconds) *budget.seconds *= kSearchShareWithCoverage;
  search::Campaign campaign(models, file.referee, inputs_.dataset.class_names, shape_, budget);
  catch_interrupts();
  std::exception_ptr failure;
  try {
    search::run(*method, campaign, console_);
  } catch (const std::exception&) {
    failure = std::current_exception();
    console_.warn("The search stopped early on an error. The findings up to then are kept.");
  }
  if (console_.stop_requested())
    console_.warn("The search was interrupted. The findings up to then are kept.");

  Json summary = campaign_json(campaign);
  folder_.set_review_aside(console_);
  data::save_findings(campaign.findings(), folder_.findings());
  summary.update(context);
  summary["scores"] =
      findings_scores(campaign.findings(), file.referee, {inputs_.dataset.measuring(), real});
  if (meter_) summary["coverage"] = meter_->measure(campaign.findings());
  summary.update({{"interrupted", console_.stop_requested() || failure != nullptr},
                  {"notes", console_.notes()},
                  {"warnings", console_.warnings()}});
  summary["verdict"] = verdict_of(summary);
  summary.update(machine_json());
  data::write_file(folder_.summary(), to_text(summary));
  for (std::size_t i = 0; i < models.size(); ++i) inputs_.models[i].save_card(folder_.card(i));
  data::write_file(folder_.report(), report_page(summary, campaign, real));
  if (failure) std::rethrow_exception(failure);
  return summary;
}

Exit run_search(const std::string& command, const Arguments& arguments, Console& console) {
  const Json summary = SearchRun(command, arguments, console).perform();
  if (summary.contains("report")) {
    console.result(report_text(summary), summary);
  } else {
    const Json& generator = summary["generator"];
    console.result("Interrupted before the search.\n" +
                       (generator.is_null() ? ""
                                            : "Go on with --generator " +
                                                  generator["path"].get<std::string>() + "\n"),
                   summary);
  }
  return console.stop_requested() ? kInterrupted : kDone;
}

}  // namespace faultline::apps
