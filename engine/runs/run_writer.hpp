#pragma once

#include "data/results/results.hpp"
#include "data/results/review.hpp"
#include "engine/job.hpp"
#include "engine/runs/run_folder.hpp"
#include "engine/weaknesses/find.hpp"
#include "search/evaluator.hpp"

namespace faultline {

/// Keeps a run folder up to date with a search, so that it can be read or resumed at any moment.
/// Only the first rank uses one. It keeps references to all that it is given.
struct RunWriter {
  /// Clears an older run away, unless it is being resumed, and saves.
  void begin();
  /// The findings, and a summary that says that the search is not over.
  void save();
  /// Likewise, with all the findings in their one file. Later work is not counted as search.
  void end_search();
  /// After that, writes the whole summary and the report. The gallery needs only its sources.
  [[nodiscard]] RunResult finish(bool interrupted, const std::optional<Scores>& scores,
                                 const std::optional<CoverageInfo>& coverage,
                                 data::Gallery gallery) const;

  const RunFolder& folder;
  const std::vector<oracle::Model>& models;
  const search::Evaluator& evaluator;
  const search::Method& method;
  const FoundWeaknesses& weaknesses;
  RunResult start;  ///< The summary before the search, with the work of any earlier attempt.
  bool is_resumed = false;
  bool keeps_unvetted = false;
  Job& job;
  std::size_t saved = 0;  ///< So many findings are on disk.
  double search_seconds = 0;
};

}  // namespace faultline
