#include "apps/runs/search_run.hpp"

#include <fmt/ranges.h>

#include "apps/figures/generator.hpp"
#include "apps/options/generator_checks.hpp"
#include "apps/options/outputs.hpp"
#include "apps/report/report.hpp"
#include "apps/runs/run_writer.hpp"
#include "apps/runs/training_run.hpp"
#include "data/error.hpp"
#include "data/lock.hpp"
#include "data/ranks.hpp"
#include "data/text.hpp"
#include "search/sharing.hpp"

namespace faultline::apps {
namespace {

/// Coverage runs the findings through the model once more, after the search.
constexpr double kSearchShareWithCoverage = 0.85;
constexpr double kMostMeasuringShare = 0.25;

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
      resuming_(arguments_) {
  if (resuming_.is_asked) look_for_earlier_search();
  generator_path_ = testbed.generator_path();
  const gan::GeneratorFile* given = testbed.file();
  if (!testbed.can_draw() && plan_.method->needs_generator())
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
  if (!earlier_) choose_targets();
  if (targets_) {
    gan::require_trainable(testbed.inputs().dataset);
    testbed.expect_saving();
  }
  claim_folder();
}

void SearchRun::look_for_earlier_search() {
  const std::optional<EarlierSearch> earlier = EarlierSearch::in(folder_);
  if (!earlier) return;
  // What the earlier command chose by itself stands.
  Json wanted = testbed_.description();
  wanted.update({{"seed", plan_.training.seed}, {"settings", plan_.settings}});
  const bool same_method =
      !arguments_.has("method") || plan_.method->name == earlier->text("/method");
  if (same_method) wanted["settings"]["method"] = earlier->text("/method");
  if (same_method && (!arguments_.has("variant") || plan_.variant == "auto"))
    wanted["settings"]["variant"] = recorded(earlier->summary(), "/settings/variant");
  const std::optional<std::string> difference = earlier->difference_from(wanted);
  const std::optional<Path> generator = earlier->generator_file(testbed_.generator_path());
  if (difference || !generator)
    return resuming_.give_up(folder_.path,
                             difference.value_or("the generator file") + " has changed");
  plan_ = SearchPlan(arguments_, testbed_.inputs().models.size(), earlier->text("/method"));
  if (!plan_.variant.empty())
    plan_.settings["variant"] = plan_.variant = earlier->text("/settings/variant");
  if (testbed_.file() == nullptr || *generator != testbed_.generator_path())
    testbed_.use_file(*generator);
  earlier_ = earlier;
}

void SearchRun::claim_folder() const {
  folder_.claim(arguments_, testbed_.inputs().models.size(),
                targets_ || (testbed_.file() == nullptr && generator_path_ == folder_.generator()));
  // Killed before its first summary, a search has found nothing; a training checks for itself.
  if (resuming_.is_asked && !resuming_.may_replace && !earlier_ && !folder_.is_in_training() &&
      exists(folder_.findings()) && !data::load_findings(folder_.findings()).records.empty())
    resuming_.give_up(folder_.path, "its summary is missing");
}

void SearchRun::fall_back_to(const std::string& method, const std::string& reason) {
  console_.note(fmt::format("{}, so the method is {}.", reason, method));
  plan_ = SearchPlan(arguments_, testbed_.inputs().models.size(), method);
}

void SearchRun::choose_targets() {
  const std::vector<oracle::Model>& models = testbed_.inputs().models;
  if (models.size() > 2 || (!plan_.may_tune() && plan_.method->name != "fuzzgan")) return;
  if (testbed_.draws_with_foreign()) {
    if (plan_.method->name == "fuzzgan" && !arguments_.has("method"))
      fall_back_to("nsga2", "A generator of your own cannot be tuned");
    if (plan_.must_tune() || plan_.method->name == "fuzzgan")
      throw InputError("--generator", "a generator of your own cannot be tuned",
                       "Use --method nsga2, without --tune-steps and --tune-time.");
    return;
  }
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
  if (data::ranks::greatest(budget ? 0 : 1) > 0 || !budget) {
    console_.note("With more --time, the generator could first be tuned for the models.");
    return;
  }
  const data::Stopwatch clock;
  gan::TuneOptions options = plan_.tuning;
  options.budget = *budget;
  console_.note(tuning_sentence(targets) + " --black-box turns that off.");
  generator_path_ = folder_.generator();
  tune_and_save(file, testbed_.real(), targets, options, generator_path_, resuming_, console_);
  tuning_seconds_ = clock.seconds();
  if (file.tuning && file.tuning->curves.rows() > 0)
    gradient_passes_ = std::llround(file.tuning->curves.col(0).maxCoeff()) * options.acgan.batch;
}

bool SearchRun::prepare_generator(gan::GeneratorFile& file, const data::Stopwatch& clock) {
  if (!plan_.method->needs_generator() || console_.stop_requested()) return false;
  const std::optional<std::string> found = generator_weakness(
      file.plain_generator(generator_path_), testbed_.inputs().models, testbed_.glance());
  const std::string weakness = data::ranks::gather(found.value_or(""))[0];
  if (!weakness.empty() && !earlier_ && SearchPlan::is_free_to_choose(arguments_)) {
    fall_back_to("anchored", weakness);
    return false;
  }
  tune(file, clock.seconds() + testbed_.measuring_seconds());
  if (!weakness.empty())
    console_.warn(weakness +
                  ". Use --method anchored, which starts from real images, or train for longer.");
  if (file.tuning && tuning_seconds_ == 0)
    console_.note(fmt::format("The generator's tuning was for {}.",
                              fmt::join(file.tuning->target_names, " and ")));
  return !weakness.empty();
}

Json SearchRun::context_of(const gan::GeneratorFile& file, bool is_weak) const {
  const auto before = [&](const char* pointer) { return earlier_ ? earlier_->number(pointer) : 0; };
  Json context = testbed_.description();
  context.update({{"command", command_},
                  {"method", plan_.method->name},
                  {"uses_generator", plan_.method->needs_generator()},
                  {"seed", plan_.training.seed},
                  {"settings", plan_.settings},
                  {"reliable", !is_weak && !gan::is_weak(testbed_.referee().calibration)},
                  {"training_seconds", before("/training_seconds") + testbed_.training_seconds()},
                  {"tuning_seconds", before("/tuning_seconds") + tuning_seconds_},
                  {"gradient_passes", std::llround(before("/gradient_passes")) + gradient_passes_},
                  {"resumptions", earlier_ ? std::llround(before("/resumptions")) + 1 : 0},
                  {"generator", generator_json(file, generator_path_)},
                  {"referee", referee_json(testbed_.referee())}},
                 true);
  return context;
}

Json SearchRun::perform(const data::Stopwatch& clock) {
  if (earlier_ && earlier_->has_spent(plan_.settings)) {
    testbed_.prepare(plan_.training);  // For the searches that share it.
    console_.say(fmt::format("{} is finished already. A larger budget would extend it.",
                             folder_.path.native()));
    return earlier_->summary();
  }
  testbed_.meter();
  if (plan_.budget.seconds) testbed_.limit_measuring(kMostMeasuringShare * *plan_.budget.seconds);
  plan_.training.budget = plan_.training_budget(clock.seconds() + testbed_.measuring_seconds());
  testbed_.prepare(plan_.training);
  gan::GeneratorFile file = *testbed_.file();
  const bool is_weak = prepare_generator(file, clock);
  if (console_.stop_requested())
    return {{"interrupted", true},
            {"generator", file.generator ? Json{{"path", generator_path_}} : Json()}};
  for (const std::string& warning : file.warnings(plan_.method->needs_generator()))
    console_.warn(warning);
  return search(file, context_of(file, is_weak), clock);
}

std::optional<double> SearchRun::search_seconds(double elapsed) {
  const double share = testbed_.meter() != nullptr ? kSearchShareWithCoverage : 1;
  elapsed += testbed_.measuring_seconds();
  if (earlier_)
    elapsed += earlier_->number("/training_seconds") + earlier_->number("/tuning_seconds");
  const std::optional<double> left = plan_.time_left(elapsed);
  return left ? std::optional(share * *left) : std::nullopt;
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
    setup.seeds =
        plan_.seeds.queue(setup.real, setup.fresh_rows(), setup.referee, plan_.training.seed);
  return setup;
}

Json SearchRun::search(const gan::GeneratorFile& file, const Json& context,
                       const data::Stopwatch& clock) {
  search::MethodSetup setup = method_setup(file);
  const auto& [dataset, models] = testbed_.inputs();
  search::Campaign campaign(classifiers_of(models), testbed_.referee(), dataset.class_names,
                            testbed_.shape(),
                            {plan_.budget.count, search_seconds(clock.seconds())});
  if (plan_.keep_unvetted) campaign.keep_unvetted();
  if (earlier_) {
    campaign.resume(earlier_->harvest(), earlier_->number("/seconds"));
    setup.go_on_from(campaign);
    console_.say(fmt::format("Going on from {} queries and {} findings.",
                             data::with_commas(campaign.funnel().queries),
                             data::with_commas(campaign.funnel().distinct)));
  }
  const auto method = search::make_shared_out(*plan_.method, std::move(setup));
  const RunWriter writer{folder_,
                         testbed_,
                         campaign,
                         *method,
                         earlier_,
                         context,
                         plan_.keep_unvetted,
                         plan_.shows_sources,
                         console_};
  data::ranks::wait_for_all();  // None is still reading when the first begins to write.
  catch_interrupts();
  if (!data::ranks::is_first()) {
    search::run(*method, campaign, console_);
    return {};
  }
  writer.begin();
  std::exception_ptr failure;
  try {
    search::run(*method, campaign, console_, [&, since_saved = data::Stopwatch()]() mutable {
      if (since_saved.seconds() < resuming_.seconds) return;
      writer.save();
      since_saved = {};
    });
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

  Json summary = writer.finish(console_.stop_requested() || failure != nullptr);
  if (failure) std::rethrow_exception(failure);
  return summary;
}

Exit run_search(const std::string& command, const Arguments& arguments, Console& console) {
  const data::Stopwatch clock;
  const std::size_t models = arguments.operands().size();
  // A mistake in the options is reported before the data is loaded.
  std::ignore = SearchPlan(arguments, models, default_method(arguments, models));
  const data::Lock lock(arguments.path("output"), data::Lock::Kind::folder);
  Testbed testbed(arguments, operand_cards(arguments),
                  RunFolder{arguments.path("output")}.generator(), console);
  const Json summary = SearchRun(command, testbed, arguments, console).perform(clock);
  if (summary.contains("report")) {
    console.result(report_text(summary, RunFolder{arguments.path("output")}.report()), summary);
  } else {
    console.result("Interrupted before the search. The same command with --resume goes on.\n",
                   summary);
  }
  return console.stop_requested() ? kInterrupted : kDone;
}

}  // namespace faultline::apps
