#pragma once

#include <vector>

#include "core/random.hpp"
#include "data/results/results.hpp"
#include "engine/inputs/inputs.hpp"
#include "engine/job.hpp"
#include "engine/options.hpp"
#include "engine/repair/material.hpp"
#include "engine/runs/finding_pool.hpp"
#include "oracle/repair/lineage.hpp"
#include "oracle/selection/selector.hpp"

namespace faultline {

/// Trains selectors, keeps the best in validation, and scores it against simpler rules.
class SelectorContest {
 public:
  /// Splits the findings. Keeps a reference to the material's inputs.
  SelectorContest(const SelectOptions& options, Material& material, Job& job);

  /// Adds the figures to `result`, which has the models' `ranking`.
  oracle::Selector hold(SelectResult& result, Job& job) const;

 private:
  /// How many of each kind of image the forests learn from.
  struct Sizes {
    std::size_t real = 30'000;
    std::size_t agreed = 8000;
    std::size_t findings = 15'000;
  };

  Sizes most_;
  const Inputs& inputs_;
  Random random_;
  std::vector<std::pair<oracle::Selector::Features, oracle::Selector::Target>> designs_;
  data::ImageSet training_;
  data::ImageSet measuring_;
  FindingPool pool_;
  oracle::Partition parts_;
  std::shared_ptr<const oracle::Backbone> backbone_;
};

}  // namespace faultline
