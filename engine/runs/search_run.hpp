#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "core/budget.hpp"
#include "data/results/results.hpp"
#include "engine/job.hpp"
#include "engine/options.hpp"
#include "engine/runs/earlier_search.hpp"
#include "engine/runs/resume.hpp"
#include "engine/runs/run_folder.hpp"
#include "engine/runs/run_writer.hpp"
#include "engine/runs/search_plan.hpp"
#include "engine/runs/testbed.hpp"
#include "gan/generator_file.hpp"
#include "gan/tuning.hpp"
#include "search/evaluator.hpp"

namespace faultline {

/// The steps of one search, which `perform_search` takes in order.
class SearchRun {
 public:
  /// Checks the options against the testbed, claims the output folder, and does no long work. Keeps
  /// references to the testbed and the job.
  SearchRun(std::string command, Testbed& testbed, SearchOptions options, Job& job);

  /// The result, when `--resume` finds that this search has spent its budget already.
  std::optional<RunResult> finished_earlier();
  /// Says where each model is worse, for `diff` and `fuzz`. It needs no generator, so it comes
  /// first.
  void find_weaknesses(double elapsed);
  /// Trains a generator and its referee, unless the testbed has them. `elapsed` counts against
  /// `--time`.
  void train_generator(double elapsed);
  /// Aims the generator at the models, where gradients and time allow. If it makes only smudges,
  /// the search starts from real images instead.
  void tune_generator(double elapsed);
  /// The summary before any query.
  [[nodiscard]] RunResult description() const;

  /// With the findings of an earlier attempt, if there was one.
  [[nodiscard]] search::Evaluator make_evaluator(double elapsed) const;
  [[nodiscard]] std::unique_ptr<search::Method> make_method(
      const search::Evaluator& evaluator) const;
  [[nodiscard]] RunWriter make_writer(const search::Evaluator& evaluator,
                                      const search::Method& method) const;

  void begin(RunWriter& writer) const;
  /// Measures the models, scores the findings, and writes the summary and the report.
  [[nodiscard]] RunResult finish(RunWriter& writer, bool interrupted) const;

  /// Gives each weakness some findings that show it.
  void add_examples(search::Evaluator& evaluator);

  [[nodiscard]] const SearchPlan& plan() const { return plan_; }
  [[nodiscard]] double seconds_between_saves() const { return resuming_.seconds; }

 private:
  void look_for_earlier_search();
  void claim_folder() const;
  void choose_targets();
  void tune_if_it_pays(double elapsed);
  /// Notes the classes that the generator cannot draw. When that is all, a clause that says so.
  std::optional<std::string> find_unfit_classes();
  /// With all its classes where none is fit, since a user may insist on it.
  [[nodiscard]] gan::Generator for_fit_classes(const gan::Generator& generator) const;

  std::string command_;
  Testbed& testbed_;
  SearchOptions options_;
  Job& job_;
  SearchPlan plan_;
  RunFolder folder_;
  Resuming resuming_;
  std::optional<EarlierSearch> earlier_;  ///< Present when it is being resumed.
  Path generator_path_;
  FoundWeaknesses weaknesses_;
  std::unique_ptr<gan::GeneratorFile> file_;  ///< The testbed's, which this search may tune.
  std::optional<gan::TargetModels> targets_;  ///< Present when the generator may be tuned.
  bool is_generator_weak_ = false;
  std::optional<std::vector<int>> unfit_classes_;
  std::optional<gan::Generator> generator_;  ///< The file's, for the classes that it can draw.
  double tuning_seconds_ = 0;
  std::int64_t gradient_passes_ = 0;
};

/// Trains and tunes where needed, searches, and writes the run folder. `--time` counts on the
/// `clock`. It is in engine/diff.cpp.
RunResult perform_search(SearchRun& run, Job& job, const Stopwatch& clock = {});

}  // namespace faultline
