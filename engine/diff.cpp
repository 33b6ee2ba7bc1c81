// The main job, from top to bottom. docs/architecture.md follows one image through it.
#include "core/lock.hpp"
#include "core/ranks.hpp"
#include "engine/edits/search.hpp"
#include "engine/engine.hpp"
#include "engine/job.hpp"
#include "engine/options/option.hpp"
#include "engine/options/tables.hpp"
#include "engine/runs/run_folder.hpp"
#include "engine/runs/run_writer.hpp"
#include "engine/runs/search_plan.hpp"
#include "engine/runs/search_run.hpp"
#include "engine/runs/testbed.hpp"
#include "search/evaluator.hpp"
#include "search/methods.hpp"

namespace faultline {

namespace {

RunResult search_models(const SearchOptions& options, const std::vector<oracle::Card>& models,
                        Job& job) {
  const Stopwatch clock;
  const RunFolder folder{job.required(options.output.path, "output")};
  // Options that contradict each other are reported before the data is loaded.
  std::ignore = SearchPlan(options, default_method(options));
  const Lock lock(folder.path, Lock::Kind::folder);

  // Photographs get named edits, which need no training. So does other data with `--method edits`,
  // the only name that `may_search_edits` lets through.
  std::optional<Inputs> inputs;
  if (may_search_edits(options)) inputs = list_inputs(options.data, job, models);
  if (inputs && (inputs->dataset.holds_photos() || !options.method.name.empty()))
    return search_edits(std::move(*inputs), options, job, clock);

  // The data, the models with their preprocessing, and the generator file if there is one.
  Testbed testbed(options, models, folder.generator(), job, oracle::Purpose::testing,
                  std::move(inputs));
  SearchRun run(job.command(), testbed, options, job);
  return perform_search(run, job, clock);
}

}  // namespace

RunResult diff(const SearchOptions& options, const Context& context) {
  validate(options, diff_table);
  Job job("diff", context, {options, diff_table});
  return search_models(options, job.cards(options.models, 2, kMostTestedModels), job);
}

RunResult fuzz(const SearchOptions& options, const Context& context) {
  validate(options, fuzz_table);
  Job job("fuzz", context, {options, fuzz_table});
  return search_models(options, job.cards(options.models, 1, 1), job);
}

RunResult perform_search(SearchRun& run, Job& job, const Stopwatch& clock) {
  if (auto result = run.finished_earlier()) return *result;
  run.find_weaknesses(clock.seconds());
  run.train_generator(clock.seconds());
  run.tune_generator(clock.seconds());
  if (job.stop_requested()) return run.description();

  // The method proposes images. The evaluator runs the models on them, and keeps the findings.
  search::Evaluator evaluator = run.make_evaluator(clock.seconds());
  const std::unique_ptr<search::Method> method = run.make_method(evaluator);
  RunWriter writer = run.make_writer(evaluator, *method);

  // Under MPI every rank searches, and the first writes, once the others have finished reading.
  ranks::wait_for_all();
  job.work_begins();
  if (!ranks::is_first()) {
    search::run(*method, evaluator, job);
    return run.description();
  }

  run.begin(writer);
  Stopwatch since_saved;
  try {
    search::run(*method, evaluator, job, [&] {
      if (since_saved.seconds() < run.seconds_between_saves()) return;
      writer.save();
      since_saved = {};
    });
  } catch (const std::exception&) {
    job.warn("The search stopped early on an error. The findings up to then are kept.");
    std::ignore = run.finish(writer, true);
    throw;
  }
  if (job.stop_requested())
    job.warn("The search was interrupted. The findings up to then are kept.");
  if (method->reached_goal() && run.plan().method->source == search::Source::seeds)
    job.warn(run.plan().method->name +
             " stopped early: it could make no more mutants of seeds that the models get right, "
             "within its distance limit.");
  run.add_examples(evaluator);
  return run.finish(writer, job.stop_requested());
}

}  // namespace faultline
