#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/gate/verdict.hpp"
#include "engine/job.hpp"
#include "engine/options.hpp"
#include "engine/runs/outputs.hpp"
#include "engine/runs/search_run.hpp"
#include "engine/runs/testbed.hpp"

namespace faultline {

/// A gate's two searches with a generator: one for regressions, and one as hard for fixes.
class GateSearches {
 public:
  /// Claims the folders, and does no long work. Keeps references to the testbed and the job.
  GateSearches(Testbed& testbed, const Outputs& outputs, Job& job);

  /// Where a generator file that must be trained is kept.
  static Path own_generator(const SearchOptions& options);

  /// Runs both, and adds their check and what they know of each class, unless it is stopped.
  void add_to(GateRun& run, const search::Waivers& waivers, double most_ratio);

 private:
  [[nodiscard]] GateCheck check(const search::Waivers& waivers, double most_ratio) const;
  void add_evidence(std::vector<ClassEvidence>& classes) const;
  /// Such as "40,000 queries of generated images".
  [[nodiscard]] std::string tried() const;

  Job& job_;
  SearchOptions forwards_;
  SearchOptions backwards_;
  Testbed& testbed_;
  std::optional<SearchRun> for_regressions_;
  RunResult regressions_;
  RunResult fixes_;
};

}  // namespace faultline
