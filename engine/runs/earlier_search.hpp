#pragma once

#include <optional>
#include <string>

#include "data/results/results.hpp"
#include "engine/runs/run_folder.hpp"
#include "oracle/models/model.hpp"
#include "search/evaluator.hpp"

namespace faultline {

/// A search that a run folder holds, finished or not. Its summary says how much of it counts, since
/// a kill can come between the findings' write and the summary's.
class EarlierSearch {
 public:
  /// Nothing when no search has begun there.
  static std::optional<EarlierSearch> in(const RunFolder& folder);

  /// What differs in the `wanted` search, budgets apart.
  [[nodiscard]] std::optional<std::string> difference_from(const RunResult& wanted,
                                                           const search::Runner& runner) const;
  /// The generator file that it used: the run's own, or else the `given` one, which may be none.
  [[nodiscard]] std::optional<Path> generator_file(const Path& given) const;
  /// Its result, if it came to its end under the budgets of these settings. The job is told so.
  [[nodiscard]] std::optional<RunResult> finished_result(const RunSettings& settings,
                                                         Job& job) const;
  [[nodiscard]] search::SearchState state() const;
  [[nodiscard]] const RunResult& summary() const { return summary_; }

 private:
  explicit EarlierSearch(const RunFolder& folder)
      : folder_(folder), summary_(folder.read_summary()) {}

  /// A program has no hash, so it is asked about the findings again.
  [[nodiscard]] bool is_answered_otherwise_by(const search::Runner& runner) const;

  RunFolder folder_;
  RunResult summary_;
};

/// Whether a model is a command or a function, whose changes no hash shows.
bool has_program(const Measurement& run);
/// A hash of all that must not change within a run.
std::string identity_of(const RunResult& run);

}  // namespace faultline
