#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/gate/checks.hpp"
#include "engine/job.hpp"
#include "engine/options.hpp"
#include "engine/runs/outputs.hpp"
#include "engine/runs/search_run.hpp"
#include "engine/runs/testbed.hpp"

namespace faultline {

/// A gate's two searches with a generator: one for regressions, and one as hard for fixes.
class GateSearches {
 public:
  /// Loads the inputs, claims the folders, and does no long work. Keeps a reference to the job.
  GateSearches(const SearchOptions& options, const Outputs& outputs, Job& job);

  [[nodiscard]] const Testbed& testbed() const { return testbed_; }
  /// The rest is for after this, unless it was stopped.
  void run();
  [[nodiscard]] GateCheck check(const Waivers& waivers, double most_ratio) const;
  /// Sets what the searches and their referee know of each class.
  void add_evidence(std::vector<ClassEvidence>& classes) const;
  /// Such as "40,000 queries of generated images".
  [[nodiscard]] std::string tried() const;

 private:
  Job& job_;
  SearchOptions forwards_;
  SearchOptions backwards_;
  Testbed testbed_;
  std::optional<SearchRun> for_regressions_;
  RunResult regressions_;
  RunResult fixes_;
};

}  // namespace faultline
