#pragma once

#include "apps/options/inputs.hpp"
#include "apps/runs/finding_pool.hpp"
#include "oracle/selection/selector.hpp"

namespace faultline::apps {

Options selector_options();

/// Trains selectors, keeps the best in validation, and scores it against simpler rules.
class SelectorContest {
 public:
  /// Reads and splits the runs' findings, and does no long work. Keeps a reference to the inputs.
  SelectorContest(const Arguments& arguments, const Inputs& inputs, Console& console);

  /// Adds the figures to `result`, which has the models' `ranking`.
  oracle::Selector hold(Json& result, Console& console) const;

 private:
  const Inputs& inputs_;
  data::Random random_;
  std::vector<std::pair<oracle::Selector::Features, oracle::Selector::Target>> designs_;
  data::ImageSet training_;
  data::ImageSet measuring_;
  FindingPool pool_;
  oracle::Partition parts_;
};

}  // namespace faultline::apps
