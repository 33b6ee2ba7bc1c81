// The main job, from top to bottom. docs/architecture.md follows one photograph through it.
#include "core/lock.hpp"
#include "core/ranks.hpp"
#include "engine/engine.hpp"
#include "engine/field/without_labels.hpp"
#include "engine/options/tables.hpp"
#include "engine/runs/search_run.hpp"

namespace faultline {
namespace {

RunResult search_models(SearchOptions options, const std::vector<oracle::Card>& models, Job& job) {
  const Stopwatch clock;
  const RunFolder folder{job.required(options.output.path, "output")};
  check_search_options(options);
  const Lock lock(folder.path, Lock::Kind::folder);
  std::optional<Field> field = Field::open(options, job);
  if (field && lacks_labels(options, models.size()))
    return compare_on_field(options, models, *field, job);
  Testbed testbed(options, open_inputs(options, models, job), folder.generator(), job,
                  std::move(field));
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
  run.set_clock(clock);

  // The answer: how accurate each model is, and where it is worse.
  run.measure_models();
  run.study_field();
  run.find_weaknesses();
  if (job.stop_requested()) return run.unfinished_result();

  // The evidence. A method proposes images, and the evaluator keeps the failures that the referee
  // accepts.
  run.prepare_referee();
  run.prepare_gan_if_needed();
  if (job.stop_requested()) return run.unfinished_result();
  search::Evaluator evaluator = run.make_evaluator();
  const std::unique_ptr<search::Method> method = run.make_method(evaluator);
  RunWriter writer = run.make_writer(evaluator, *method);

  // Under MPI every rank searches, and the first writes, once the others have finished reading.
  ranks::wait_for_all();
  job.enable_graceful_stop();
  if (!ranks::is_first()) {
    search::run(*method, evaluator, job);
    return run.unfinished_result();
  }

  run.start_writing(writer);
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
  run.explain_early_end(evaluator, *method);
  run.add_examples(evaluator);
  return run.finish(writer, job.stop_requested());
}

}  // namespace faultline
