#pragma once

#include "data/results/review.hpp"
#include "engine/job.hpp"
#include "engine/results.hpp"
#include "engine/runs/run_folder.hpp"
#include "engine/runs/testbed.hpp"
#include "engine/weaknesses/find.hpp"
#include "search/evaluator.hpp"

namespace faultline {

/// Keeps a run folder up to date with a search, so that it can be read or resumed at any moment.
/// Only the first rank uses one. It keeps references to all that it is given.
struct RunWriter {
  /// Clears an older run away, unless it is being resumed, and saves.
  void begin() const;
  /// The findings, and a summary that says that the search is not over.
  void save(Packing packing = Packing::quick) const;
  /// Measures the models, scores the findings, and writes the summary and the report.
  [[nodiscard]] RunResult finish(bool interrupted) const;

  const RunFolder& folder;
  Testbed& testbed;
  const search::Evaluator& evaluator;
  const search::Method& method;
  const FoundWeaknesses& weaknesses;
  RunResult start;  ///< The summary before the search, with the work of any earlier attempt.
  bool is_resumed;
  bool keeps_unvetted;
  bool shows_sources;
  Job& job;
};

/// Sets `kinds` and `faults`.
void count_kinds(const data::Findings& findings, RunResult& summary);

/// Sets `review`, and lets it overrule `reliable`.
void add_review(RunResult& summary, const data::ReviewedFindings& run);

}  // namespace faultline
