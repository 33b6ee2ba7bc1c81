#include "engine/runs/search_run.hpp"

#include <fmt/ranges.h>

#include <cmath>

#include "core/ranks.hpp"
#include "core/text.hpp"
#include "engine/figures/fitness.hpp"
#include "engine/figures/generator.hpp"
#include "engine/figures/measurement.hpp"
#include "engine/inputs/generator_checks.hpp"
#include "engine/options/option.hpp"
#include "engine/report/weakness_words.hpp"
#include "engine/runs/answer_journal.hpp"
#include "engine/runs/training_run.hpp"
#include "engine/weaknesses/examples.hpp"
#include "engine/weaknesses/learned.hpp"
#include "search/sharing.hpp"

namespace faultline {
namespace {

/// Coverage runs the findings through the model once more, after the search.
constexpr double kSearchShareWithCoverage = 0.85;
constexpr double kMostMeasuringShare = 0.25;
constexpr double kLearnedEditsShare = 0.3;

search::FuzzOptions fuzzer_settings(const FuzzerOptions& fuzzer) {
  search::FuzzOptions options{.epsilon = fuzzer.epsilon,
                              .step = fuzzer.step,
                              .steps = fuzzer.ascent_steps,
                              .threshold = fuzzer.guide_threshold,
                              .novelty = fuzzer.novelty};
  if (!fuzzer.criterion.empty())
    options.criterion =
        chosen<oracle::CoverageCriterion>(fuzzer.criterion, oracle::kCriterionNames);
  return options;
}

void describe_generator(const gan::GeneratorFile& file, const Path& path, GeneratorInfo& info) {
  // A training that was stopped early may have written nothing.
  if (exists(path)) static_cast<FileHash&>(info) = file_hash(path);
  info.shape = {file.shape.height, file.shape.width, file.shape.channels};
  info.steps = file.steps;
  info.quality = quality_of(file);
  info.collapsed = file.generator && (file.quality.classes.empty() ||
                                      std::ranges::any_of(file.quality.classes, gan::is_collapsed));
  info.tuning = tuning_info(file);
}

}  // namespace

SearchRun::SearchRun(std::string command, Testbed& testbed, SearchOptions options, Job& job)
    : command_(std::move(command)),
      testbed_(testbed),
      options_(std::move(options)),
      job_(job),
      plan_(options_, default_method(options_)),
      folder_{options_.output.path},
      resuming_(options_.output) {
  std::ignore = search::method_named(plan_.method->name, options_.models.size());
  if (resuming_.is_asked) look_for_earlier_search();
  generator_path_ = testbed.generator_path();
  const gan::GeneratorFile* given = testbed.file();
  if (!testbed.can_generate() && plan_.method->needs_generator())
    std::ignore = given->require_generator(generator_path_);
  if (!plan_.method->needs.empty())
    testbed.graphs(fmt::format("it has none of the {} that {} needs", plan_.method->needs,
                               plan_.method->name));

  std::optional<std::string>& variant = plan_.settings.variant;
  const bool has_discriminator = given != nullptr && !given->discriminator.empty();
  if (variant == "auto") variant = has_discriminator ? "discriminator" : "likeness";
  if (variant == "discriminator" && !has_discriminator)
    throw InputError("--variant", "there is no discriminator",
                     "Give a --generator from `train`, or use --variant likeness.");

  std::ignore = edit_ranges(options_, editing_shape(testbed.inputs()));
  std::ignore = given_editor(options_, testbed.inputs().dataset);
  plan_.seeds.find_in(testbed.real(), options_.data, job);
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
  const RunSettings& then = earlier->summary().settings;
  RunResult wanted = testbed_.description();
  wanted.seed = options_.seed;
  wanted.settings = plan_.settings;
  // What the earlier command chose by itself stands.
  if (options_.method.name.empty()) wanted.settings.method = then.method;
  if (wanted.settings.method == then.method &&
      (options_.method.variant.empty() || plan_.settings.variant == "auto"))
    wanted.settings.variant = then.variant;

  const std::optional<std::string> difference =
      earlier->difference_from(wanted, testbed_.inputs().models);
  const std::optional<Path> generator = earlier->generator_file(testbed_.generator_path());
  if (difference || !generator)
    return resuming_.give_up(folder_.path,
                             difference.value_or("the generator file") + " has changed");
  plan_ = SearchPlan(options_, then.method);
  plan_.settings.variant = then.variant;
  if (testbed_.file() == nullptr || *generator != testbed_.generator_path())
    testbed_.use_file(*generator);
  earlier_ = earlier;
}

void SearchRun::claim_folder() const {
  Outputs outputs(job_, options_.output);
  outputs.go_on_in(folder_.generator());
  folder_.claim(outputs, testbed_.inputs().models.size(),
                targets_ || (testbed_.file() == nullptr && generator_path_ == folder_.generator()));
  if (!earlier_) folder_.require_no_orphans(resuming_);
}

void SearchRun::choose_targets() {
  const std::vector<oracle::Model>& models = testbed_.inputs().models;
  if (models.size() > 2 || (!plan_.may_tune() && plan_.method->name != "fuzzgan")) return;
  if (testbed_.has_foreign_generator()) {
    if (plan_.must_tune() || plan_.method->name == "fuzzgan")
      throw InputError("--generator", "a generator of your own cannot be tuned",
                       "Use --method nsga2, without --tune-steps and --tune-time.");
    return;
  }
  targets_ = targets_of(models, testbed_.shape());
  if (!targets_ && (plan_.must_tune() || plan_.method->name == "fuzzgan"))
    targets_ = require_targets(models, testbed_.shape());
  const gan::GeneratorFile* given = testbed_.file();
  if (targets_ && given != nullptr && given->tuning &&
      given->tuning->fingerprint == targets_->fingerprint()) {
    job_.note(fmt::format("The generator was already tuned for {}, so it is not tuned again.",
                          fmt::join(targets_->names, " and ")));
    targets_.reset();
  } else if (!plan_.may_tune() && plan_.method->name == "fuzzgan") {
    throw InputError("--black-box", "fuzzgan needs a generator that was tuned for this model",
                     "Leave --black-box out, or use --method nsga2.");
  }
}

void SearchRun::tune_if_it_pays(double elapsed) {
  gan::GeneratorFile& file = *file_;
  if (!targets_ || !plan_.may_tune() || job_.stop_requested()) return;
  const gan::TargetModels& targets = *targets_;

  const auto budget = plan_.tuning_budget(elapsed, testbed_.estimate().image_seconds);
  if (ranks::greatest(budget ? 0 : 1) > 0 || !budget) {
    job_.note("With more --time, the generator could first be tuned for the models.");
    return;
  }
  const Stopwatch clock;
  gan::TuneOptions options = plan_.tuning;
  options.budget = *budget;
  job_.note(tuning_sentence(targets) + " --black-box turns that off.");
  generator_path_ = folder_.generator();
  tune_and_save(file, testbed_.real(), targets, options, generator_path_, resuming_, job_);
  tuning_seconds_ = clock.seconds();
  if (file.tuning && file.tuning->curves.rows() > 0)
    gradient_passes_ = std::llround(file.tuning->curves.col(0).maxCoeff()) * options.acgan.batch;
}

std::optional<RunResult> SearchRun::finished_earlier() {
  std::optional<RunResult> result =
      earlier_ ? earlier_->finished_result(plan_.settings, job_) : std::nullopt;
  if (result) testbed_.prepare(plan_.training);  // For the searches that share it.
  return result;
}

void SearchRun::find_weaknesses(double elapsed) {
  const Inputs& inputs = testbed_.inputs();
  const auto budget = plan_.weakness_budget(elapsed, usual_weakness_queries(inputs));
  if (!budget || !is_one_of(command_, {"diff", "fuzz"})) return;
  const Stopwatch clock(elapsed);
  const gan::GeneratorFile* file = testbed_.file();
  weaknesses_ = faultline::find_weaknesses(
      inputs, options_, *budget, look_alike_features(file), job_,
      open_answer_journal(folder_, testbed_.description(), options_, job_));
  std::optional<double> seconds = plan_.time_left(clock.seconds());
  if (seconds) *seconds *= kLearnedEditsShare;
  add_learned_weaknesses(inputs, options_, seconds, folder_, job_, weaknesses_);
  // Training takes minutes, and the user need not wait for that.
  for (const Weakness& weakness : weaknesses_.list) {
    if (file == nullptr && (!weaknesses_.is_told || is_learned(weakness))) job_.say(weakness.text);
  }
}

void SearchRun::add_examples(search::Evaluator& evaluator) {
  if (weaknesses_.list.empty() || plan_.settings.max_findings || plan_.settings.coverage_goal)
    return;
  const search::MethodSetup setup{
      .real = testbed_.real(), .random = Random(options_.seed), .referee = &testbed_.referee()};
  faultline::add_examples(setup.real, setup.fresh_rows(), setup.random, evaluator, weaknesses_);
}

void SearchRun::train_generator(double elapsed) {
  const Stopwatch clock(elapsed);
  testbed_.meter();
  if (plan_.budget.seconds) testbed_.limit_measuring(kMostMeasuringShare * *plan_.budget.seconds);
  const double reserved = testbed_.measuring_seconds();
  plan_.training.budget = plan_.training_budget(clock.seconds() + reserved);
  testbed_.prepare(plan_.training);
  file_ = std::make_unique<gan::GeneratorFile>(*testbed_.file());
}

std::optional<std::string> SearchRun::find_unfit_classes() {
  const gan::Generator& plain = file_->plain_generator(generator_path_);
  const ScoreResult fitness = fitness_of(plain, file_->referee, testbed_.inputs().dataset);
  std::vector<int>& unfit = unfit_classes_.emplace();
  std::vector<std::string> names;
  for (const ClassScores& entry : fitness.classes) {
    if (ranks::greatest(entry.unfit_because ? 1 : 0) == 0) continue;
    unfit.push_back(entry.label);
    names.push_back(entry.name);
  }
  if (unfit.size() >= plain.classes().size())
    return "The generator is fit for use for no class (`faultline score` says why)";
  if (ranks::greatest(has_weak_referee(fitness) ? 1 : 0) > 0)
    return "The referee is too weak to vouch for the generator's images";
  if (!unfit.empty())
    job_.note(
        fmt::format("The generator is not fit for use for {}, so it draws only the others. "
                    "`faultline score` says why.",
                    listed_classes(names)));
  return {};
}

gan::Generator SearchRun::for_fit_classes(const gan::Generator& generator) const {
  std::vector<int> classes = generator.classes();
  for (const int label : unfit_classes_.value_or(std::vector<int>())) std::erase(classes, label);
  return classes.empty() ? generator : generator.only(std::move(classes));
}

void SearchRun::tune_generator(double elapsed) {
  const Stopwatch clock(elapsed);
  if (plan_.method->needs_generator() && !job_.stop_requested()) {
    std::optional<std::string> found = find_unfit_classes();
    if (!found)
      found = generator_weakness(for_fit_classes(file_->plain_generator(generator_path_)),
                                 testbed_.inputs().models, testbed_.estimate().best_accuracy);
    const std::string weakness = ranks::gather(found.value_or(""))[0];
    if (!weakness.empty() && !earlier_ && !insists_on_method(options_.method)) {
      job_.note(weakness + ", so the method is anchored.");
      plan_ = SearchPlan(options_, "anchored");
    } else {
      tune_if_it_pays(clock.seconds() + testbed_.measuring_seconds());
      is_generator_weak_ = !weakness.empty();
      if (is_generator_weak_)
        job_.warn(weakness +
                  ". Use --method anchored, which starts from real images, or train for longer.");
      generator_ = for_fit_classes(file_->require_generator(generator_path_));
      if (file_->tuning && tuning_seconds_ == 0)
        job_.note(fmt::format("The generator's tuning was for {}.",
                              fmt::join(file_->tuning->target_names, " and ")));
    }
  }
  if (job_.stop_requested()) return;
  for (const std::string& warning : file_->warnings(plan_.method->needs_generator()))
    job_.warn(warning);
}

RunResult SearchRun::description() const {
  RunResult result = testbed_.description();
  result.command = command_;
  result.method = plan_.method->name;
  result.uses_generator = plan_.method->needs_generator();
  result.seed = options_.seed;
  result.settings = plan_.settings;
  result.reliable = !is_generator_weak_ && testbed_.is_reliable();
  describe_generator(*file_, generator_path_, result.generator);
  result.generator.unfit_classes = unfit_classes_;
  result.referee = referee_info(testbed_.referee());
  result.referee.files = testbed_.description().referee.files;

  const RunResult before = earlier_ ? earlier_->summary() : RunResult();
  result.training_seconds = before.training_seconds + testbed_.training_seconds();
  result.tuning_seconds = before.tuning_seconds + tuning_seconds_;
  result.gradient_passes = before.gradient_passes + gradient_passes_;
  result.paper = before.paper;
  result.resumptions = earlier_ ? before.resumptions + 1 : 0;
  return result;
}

search::Evaluator SearchRun::make_evaluator(double elapsed) const {
  elapsed += testbed_.measuring_seconds();
  if (earlier_)
    elapsed += earlier_->summary().training_seconds + earlier_->summary().tuning_seconds;
  Budget budget{plan_.budget.count, plan_.time_left(elapsed)};
  if (budget.seconds && testbed_.meter() != nullptr) *budget.seconds *= kSearchShareWithCoverage;

  const auto& [dataset, models] = testbed_.inputs();
  search::Evaluator evaluator(classifiers_of(models), oracle::FindingTests::of(testbed_.referee()),
                              dataset.class_names, testbed_.shape(), budget);
  if (options_.method.fuzzer.keep_unvetted) evaluator.keep_unvetted();
  if (earlier_) {
    evaluator.resume(earlier_->state(), earlier_->summary().seconds);
    job_.say(fmt::format("Going on from {} queries and {} findings.",
                         with_commas(evaluator.funnel().queries),
                         with_commas(evaluator.funnel().distinct)));
  }
  return evaluator;
}

std::unique_ptr<search::Method> SearchRun::make_method(const search::Evaluator& evaluator) const {
  const MethodOptions& asked = options_.method;
  search::MethodSetup setup{
      .generator = generator_ ? &*generator_ : nullptr,
      .real = testbed_.real(),
      .random = Random(options_.seed).fork("search"),
      .population = asked.population,
      .poses = plan_.poses,
      .neurons = {.share = asked.coverage_goal, .most_findings = asked.max_findings},
      .variant = plan_.settings.variant.value_or(""),
      .referee = &testbed_.referee(),
      .discriminator = file_->discriminator,
      .fuzzing = fuzzer_settings(asked.fuzzer)};
  // A paper's method is measured as its paper has it.
  if (!insists_on_method(asked)) setup.learned = weaknesses_.learned;
  if (asked.wrong) setup.wrong_model = *asked.wrong - 1;
  if (const CoverageMeter* meter = testbed_.meter()) {
    setup.neurons.probe = &meter->probe();
    setup.neurons.threshold = meter->threshold();
  }
  if (!plan_.method->needs.empty()) setup.graphs = testbed_.graphs("");
  if (plan_.method->source == search::Source::seeds)
    setup.seeds = plan_.seeds.queue(setup.real, setup.fresh_rows(), setup.referee, options_.seed);
  if (earlier_) setup.go_on_from(evaluator);
  return search::make_shared_out(*plan_.method, std::move(setup));
}

RunWriter SearchRun::make_writer(const search::Evaluator& evaluator,
                                 const search::Method& method) const {
  return {.folder = folder_,
          .models = testbed_.inputs().models,
          .evaluator = evaluator,
          .method = method,
          .weaknesses = weaknesses_,
          .start = description(),
          .is_resumed = earlier_.has_value(),
          .keeps_unvetted = options_.method.fuzzer.keep_unvetted,
          .job = job_};
}

void SearchRun::begin(RunWriter& writer) const {
  writer.begin();
  if (testbed_.has_foreign_generator())
    save_grid(testbed_.file()->require_generator(""), folder_.foreign_samples(), 0);
}

RunResult SearchRun::finish(RunWriter& writer, bool interrupted) const {
  writer.end_search();
  const data::Findings& findings = writer.evaluator.findings();
  const Measurement& measurement = testbed_.measurement();
  writer.start.reliable &= testbed_.is_reliable();
  const CoverageMeter* meter = testbed_.meter();
  data::Gallery gallery;
  if (options_.show_sources) add_sources(findings, testbed_.real().images, gallery);
  return writer.finish(interrupted, measurement,
                       findings_scores(findings, testbed_.referee(),
                                       {testbed_.inputs().dataset.measuring(), testbed_.real()}),
                       meter != nullptr ? std::optional(meter->measure(findings)) : std::nullopt,
                       std::move(gallery));
}

}  // namespace faultline
