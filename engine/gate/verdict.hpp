#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/gate/checks.hpp"
#include "oracle/scores/real_question.hpp"
#include "search/measurement.hpp"

namespace faultline {

/// The two models on the real images, with the gate's questions about those.
struct RealComparison {
  RealComparison(const Inputs& inputs, const search::Answers& answers,
                 const search::Waivers& waivers, const GateOptions& options);

  [[nodiscard]] bool has_failed() const;

  const search::Answers& answers;
  oracle::Allowances allowances;
  Tally tally;
  /// Each class that the reference can answer, unless all its mistakes are waived.
  std::vector<ClassEvidence> classes;
  std::vector<oracle::RealQuestion> questions;  ///< Of all classes, and then of each of those.
};

/// All that a gate has measured.
struct GateRun {
  RunResult summary;  ///< With the accuracies.
  RealComparison real;
  FoundWeaknesses found;
  std::map<std::string, int> waived;    ///< In the search, by each waiver's name.
  std::vector<GateCheck> other_checks;  ///< Of the suites, and of the searches with a generator.
  std::string other_searches;           ///< What those tried.
};

/// The verdict, which runs no model. It completes the run's summary too.
GateResult verdict_on(GateRun& run, const Inputs& inputs, const search::Waivers& waivers);

}  // namespace faultline
