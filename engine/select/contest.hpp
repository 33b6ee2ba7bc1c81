#pragma once

#include <vector>

#include "core/random.hpp"
#include "engine/inputs/inputs.hpp"
#include "engine/job.hpp"
#include "engine/options.hpp"
#include "engine/results.hpp"
#include "engine/runs/finding_pool.hpp"
#include "oracle/repair/lineage.hpp"
#include "oracle/selection/selector.hpp"

namespace faultline {

/// Trains selectors, keeps the best in validation, and scores it against simpler rules.
class SelectorContest {
 public:
  /// Reads and splits the runs' findings, and does no long work. Keeps a reference to the inputs.
  SelectorContest(const SelectOptions& options, const Inputs& inputs, Job& job);

  /// Adds the figures to `result`, which has the models' `ranking`.
  oracle::Selector hold(SelectResult& result, Job& job) const;

 private:
  const Inputs& inputs_;
  Random random_;
  std::vector<std::pair<oracle::Selector::Features, oracle::Selector::Target>> designs_;
  data::ImageSet training_;
  data::ImageSet measuring_;
  FindingPool pool_;
  oracle::Partition parts_;
};

}  // namespace faultline
