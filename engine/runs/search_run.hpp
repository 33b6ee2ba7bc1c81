#pragma once

#include <memory>
#include <optional>
#include <string>

#include "engine/runs/earlier_search.hpp"
#include "engine/runs/run_writer.hpp"
#include "engine/runs/search_generator.hpp"
#include "engine/weaknesses/find.hpp"

namespace faultline {

/// The steps of one search, which `perform_search` takes in order.
class SearchRun {
 public:
  /// Checks the options against the testbed, claims the output folder, and does no long work. Keeps
  /// references to the testbed and the job.
  SearchRun(std::string command, Testbed& testbed, SearchOptions options, Job& job);

  /// `--time` counts on this clock.
  void set_clock(const Stopwatch& clock) { clock_ = clock; }
  /// The result, when `--resume` finds that this search has spent its budget already.
  std::optional<RunResult> finished_earlier();
  void measure_models();
  /// Learns the camera of `--field`, and finds the pictures there on which the models disagree.
  void study_field();
  /// Says where each model is worse, for `diff` and `fuzz`.
  void find_weaknesses();
  /// Trains or fits the referee, unless the testbed has it.
  void prepare_referee();
  /// Only for a method that draws from a GAN, or beside a generator file. If a generator makes only
  /// smudges, the search starts from real images instead.
  void prepare_gan_if_needed();

  /// The summary before any finding. It is marked as interrupted.
  [[nodiscard]] RunResult unfinished_result() const;
  /// With the findings of an earlier attempt, if there was one.
  [[nodiscard]] search::Evaluator make_evaluator() const;
  [[nodiscard]] std::unique_ptr<search::Method> make_method(
      const search::Evaluator& evaluator) const;
  [[nodiscard]] RunWriter make_writer(const search::Evaluator& evaluator,
                                      const search::Method& method) const;
  /// Replaces any older run in the folder.
  void start_writing(RunWriter& writer) const;
  /// Says why the search ended before its budget, if it did.
  void explain_early_end(const search::Evaluator& evaluator, const search::Method& method) const;
  /// Gives each weakness some findings that show it.
  void add_examples(search::Evaluator& evaluator);
  /// Scores the findings, and writes the summary and the report.
  [[nodiscard]] RunResult finish(RunWriter& writer, bool interrupted) const;

  [[nodiscard]] const SearchPlan& plan() const { return plan_; }
  [[nodiscard]] double seconds_between_saves() const { return resuming_.seconds; }

 private:
  [[nodiscard]] SearchPlan plan_for(const std::string& method) const;
  [[nodiscard]] std::optional<double> time_left(double share) const {
    return plan_.time_left(clock_.seconds(), share);
  }
  /// Null for a search that serves another command.
  [[nodiscard]] Field* field() const;
  /// Nothing where there is to be no search for weaknesses.
  [[nodiscard]] std::optional<std::int64_t> weakness_queries() const;
  /// Where the user chose no method, the weaknesses are all that must be found in time.
  [[nodiscard]] bool may_leave_findings_out() const {
    return !generator_ && !earlier_ && weakness_queries() && !insists_on_method(options_.method);
  }
  /// All that `--resume` must find unchanged.
  [[nodiscard]] RunResult identity() const;
  void look_for_earlier_search();
  /// Throws when the method needs gradients or neurons that a model lacks.
  void require_model_access();
  void settle_variant();
  void claim_folder() const;
  void prepare_editor();
  [[nodiscard]] bool takes_measuring_images() const {
    return plan_.method->source == search::Source::measuring_images;
  }
  [[nodiscard]] const Sources& sources() const {
    return takes_measuring_images() ? testbed_.referee().measuring : testbed_.referee().training;
  }
  [[nodiscard]] bool shows_sources() const;

  std::string command_;
  Testbed& testbed_;
  SearchOptions options_;
  Job& job_;
  SearchPlan plan_;
  RunFolder folder_;
  Resuming resuming_;
  Stopwatch clock_;
  std::optional<EarlierSearch> earlier_;  ///< Present when it is being resumed.
  FoundWeaknesses weaknesses_;
  std::unique_ptr<SearchGenerator> generator_;  ///< Null without a generator file.
  std::optional<gan::Editor> editor_;           ///< It then stands in for the generator.
  const oracle::CoverageMeter* meter_ = nullptr;
  bool is_generator_weak_ = false;
  std::int64_t editor_passes_ = 0;
};

/// Takes those steps, and writes the run folder. `--time` counts on the `clock`. It is in
/// engine/diff.cpp.
RunResult perform_search(SearchRun& run, Job& job, const Stopwatch& clock = {});

}  // namespace faultline
