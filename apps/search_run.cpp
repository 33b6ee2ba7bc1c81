#include "apps/search_run.hpp"

#include <fmt/ranges.h>

#include "apps/generator_checks.hpp"
#include "apps/report/report.hpp"
#include "apps/scores.hpp"
#include "data/error.hpp"
#include "search/pilot.hpp"

namespace faultline::apps {
namespace {

/// Coverage runs the findings through the model once more, after the search.
constexpr double kSearchShareWithCoverage = 0.85;
constexpr double kLeastPilotSeconds = 1.5;
constexpr double kPilotShareOfTuning = 0.03;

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

std::string default_method(const Arguments& arguments, std::size_t models) {
  return models == 1 && !arguments.flag("black-box") ? "fuzzgan" : "nsga2";
}

}  // namespace

SearchRun::SearchRun(std::string command, Testbed& testbed, Arguments arguments, Console& console)
    : command_(std::move(command)),
      testbed_(testbed),
      arguments_(std::move(arguments)),
      console_(console),
      plan_(arguments_, testbed.inputs().models.size(),
            default_method(arguments_, testbed.inputs().models.size())),
      folder_{arguments_.path("output")},
      generator_path_(testbed.generator_path()) {
  const gan::GeneratorFile* given = testbed.file();
  if (given != nullptr && plan_.method->needs_generator())
    std::ignore = given->require_generator(generator_path_);
  if (!plan_.method->needs.empty())
    testbed.graphs(fmt::format("it has none of the {} that {} needs", plan_.method->needs,
                               plan_.method->name));
  if (plan_.variant == "discriminator" && (given == nullptr || given->discriminator.empty()))
    throw InputError("--variant", "there is no discriminator",
                     "Give a --generator from `train`, or use --variant likeness.");
  if (plan_.variant == "auto") {
    plan_.variant = given == nullptr || given->discriminator.empty() ? "likeness" : "discriminator";
    plan_.settings["variant"] = plan_.variant;
  }
  plan_.seeds.find_in(testbed.real(), arguments_, console);
  choose_targets();
  if (targets_) gan::require_trainable(testbed.inputs().dataset);
  folder_.claim(arguments_, testbed.inputs().models.size(),
                targets_ || (given == nullptr && generator_path_ == folder_.generator()));
}

void SearchRun::fall_back_to(const std::string& method, const std::string& reason) {
  console_.note(fmt::format("{}, so the method is {}.", reason, method));
  plan_ = SearchPlan(arguments_, testbed_.inputs().models.size(), method);
}

void SearchRun::choose_targets() {
  const std::vector<oracle::Model>& models = testbed_.inputs().models;
  if (models.size() > 2 || (!plan_.may_tune() && plan_.method->name != "fuzzgan")) return;
  targets_ = targets_of(models, testbed_.shape());
  if (!targets_ && plan_.method->name == "fuzzgan" && !arguments_.has("method"))
    fall_back_to("nsga2", models[0].title + " gives no gradients or neurons");
  if (!targets_ && (plan_.must_tune() || plan_.method->name == "fuzzgan"))
    targets_ = require_targets(models, testbed_.shape());
  const gan::GeneratorFile* given = testbed_.file();
  if (targets_ && given != nullptr && given->tuning &&
      given->tuning->fingerprint == targets_->fingerprint()) {
    console_.note(fmt::format("The generator was already tuned for {}, so it is not tuned again.",
                              fmt::join(targets_->names, " and ")));
    targets_.reset();
  } else if (!plan_.may_tune() && plan_.method->name == "fuzzgan") {
    throw InputError("--black-box", "fuzzgan needs a generator that was tuned for this model",
                     "Leave --black-box out, or use --method nsga2.");
  }
}

void SearchRun::tune(gan::GeneratorFile& file, double elapsed) {
  if (!targets_ || !plan_.may_tune() || console_.stop_requested()) return;
  const gan::Targets& targets = *targets_;
  const auto budget = plan_.tuning_budget(elapsed, testbed_.image_seconds());
  if (!budget) {
    console_.note("With more --time, the generator could first be tuned for the models.");
    return;
  }
  const data::Stopwatch clock;
  if (plan_.may_skip_tuning() &&
      !search::would_tuning_pay(
          method_setup(file), [&](data::Budget trial) { return campaign_for(trial); },
          std::max(kLeastPilotSeconds, kPilotShareOfTuning * budget->seconds.value_or(0)))) {
    console_.note(
        "In a short trial, real images gave far more findings than the generator, so it is not "
        "tuned. --tune-time asks for that.");
    return;
  }
  gan::TuneOptions options = plan_.tuning;
  options.budget = *budget;
  console_.note(tuning_sentence(targets) + " --black-box turns that off.");
  generator_path_ = folder_.generator();
  tune_and_save(file, testbed_.real(), targets, options, generator_path_, console_);
  tuning_seconds_ = clock.seconds();
  if (file.tuning && file.tuning->curves.rows() > 0)
    gradient_passes_ = std::llround(file.tuning->curves.col(0).maxCoeff()) * options.acgan.batch;
}

Json SearchRun::perform(const data::Stopwatch& clock) {
  testbed_.measurement();
  testbed_.meter();
  plan_.training.budget = plan_.training_budget(clock.seconds());
  testbed_.prepare(plan_.training);
  gan::GeneratorFile file = *testbed_.file();
  Json context = testbed_.measurement();
  std::optional<std::string> weakness;
  if (plan_.method->needs_generator() && !console_.stop_requested())
    weakness = generator_weakness(file.plain_generator(generator_path_), testbed_.inputs().models,
                                  context);
  if (weakness && SearchPlan::is_free_to_choose(arguments_)) {
    fall_back_to("anchored", *weakness);
    weakness.reset();
    targets_.reset();
  }
  tune(file, clock.seconds());
  if (console_.stop_requested())
    return {{"interrupted", true},
            {"generator", file.generator ? Json{{"path", generator_path_}} : Json()}};

  if (weakness)
    console_.warn(*weakness +
                  ". Use --method anchored, which starts from real images, or train for longer.");

  for (const std::string& warning : file.warnings(plan_.method->needs_generator()))
    console_.warn(warning);
  if (file.tuning && plan_.method->needs_generator() && tuning_seconds_ == 0)
    console_.note(fmt::format("The generator's tuning was for {}.",
                              fmt::join(file.tuning->target_names, " and ")));
  context.update(
      {{"command", command_},
       {"method", plan_.method->name},
       {"uses_generator", plan_.method->needs_generator()},
       {"seed", plan_.training.seed},
       {"settings", plan_.settings},
       // An image that comes from a real one has that one's label too, not the referee's alone.
       {"reliable", !plan_.method->needs_generator() ||
                        (!weakness && !gan::is_weak(testbed_.referee().calibration))},
       {"tuning_seconds", tuning_seconds_},
       {"generator", generator_json(file, generator_path_)},
       {"referee", referee_json(testbed_.referee())},
       {"report", folder_.report()}});
  return search(file, context, clock);
}

search::Campaign SearchRun::campaign_for(data::Budget budget) const {
  const auto& [dataset, models] = testbed_.inputs();
  return {classifiers_of(models), testbed_.referee(), dataset.class_names, testbed_.shape(),
          budget};
}

search::MethodSetup SearchRun::method_setup(const gan::GeneratorFile& file) {
  search::MethodSetup setup{
      .generator = file.generator ? &file.require_generator(generator_path_) : nullptr,
      .real = testbed_.real(),
      .random = data::Random(plan_.training.seed).fork("search"),
      .population = plan_.population,
      .poses = plan_.poses,
      .neurons = plan_.goal,
      .wrong_model = plan_.wrong_model,
      .variant = plan_.variant,
      .referee = &testbed_.referee(),
      .discriminator = file.discriminator,
      .fuzzing = plan_.fuzzing,
      .timed = !plan_.budget.count};
  if (const CoverageMeter* meter = testbed_.meter()) {
    setup.neurons.probe = &meter->probe();
    setup.neurons.threshold = meter->threshold();
  }
  if (!plan_.method->needs.empty()) setup.graphs = testbed_.graphs("");
  if (plan_.method->source == search::Source::seeds)
    setup.seeds = plan_.seeds.queue(setup.real, setup.referee, plan_.training.seed);

  return setup;
}

Json SearchRun::search(const gan::GeneratorFile& file, const Json& context,
                       const data::Stopwatch& clock) {
  const auto method = plan_.method->make(method_setup(file));
  const auto& [dataset, models] = testbed_.inputs();
  const CoverageMeter* meter = testbed_.meter();
  data::Budget budget{plan_.budget.count, plan_.time_left(clock.seconds())};
  if (meter != nullptr && budget.seconds) *budget.seconds *= kSearchShareWithCoverage;
  search::Campaign campaign = campaign_for(budget);
  if (plan_.keep_unvetted) campaign.keep_unvetted();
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
  if (method->reached_goal() && plan_.method->source == search::Source::seeds)
    console_.warn(plan_.method->name +
                  " stopped early: it could make no more mutants of seeds that the models get "
                  "right, within its distance limit.");

  Json summary = campaign_json(campaign);
  folder_.set_review_aside(console_);
  data::save_findings(campaign.findings(), folder_.findings());
  std::filesystem::remove(folder_.unvetted());
  if (plan_.keep_unvetted) {
    data::save_findings(campaign.unvetted(), folder_.unvetted());
    summary["unvetted"] = campaign.unvetted().records.size();
  }
  for (const auto& [name, count] : method->paper_counts()) summary["paper"][name] = count;
  summary.update(context);
  summary["gradient_passes"] = gradient_passes_ + method->gradient_passes();
  summary["scores"] = findings_scores(campaign.findings(), testbed_.referee(),
                                      {dataset.measuring(), testbed_.real()});
  if (meter != nullptr) summary["coverage"] = meter->measure(campaign.findings());
  summary.update({{"interrupted", console_.stop_requested() || failure != nullptr},
                  {"notes", console_.notes()},
                  {"warnings", console_.warnings()}});
  summary["verdict"] = verdict_of(summary);
  summary.update(machine_json());
  data::write_file(folder_.summary(), to_text(summary));
  for (std::size_t i = 0; i < models.size(); ++i) models[i].save_card(folder_.card(i));
  data::write_file(folder_.report(), report_page(summary, campaign, testbed_.real()));
  if (failure) std::rethrow_exception(failure);
  return summary;
}

Exit run_search(const std::string& command, const Arguments& arguments, Console& console) {
  const data::Stopwatch clock;
  const std::size_t models = arguments.operands().size();
  // A mistake in the options is reported before the data is loaded.
  std::ignore = SearchPlan(arguments, models, default_method(arguments, models));
  Testbed testbed(arguments, operand_cards(arguments),
                  RunFolder{arguments.path("output")}.generator(), console);
  const Json summary = SearchRun(command, testbed, arguments, console).perform(clock);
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
