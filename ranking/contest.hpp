#pragma once

#include <vector>

#include "core/random.hpp"
#include "data/results/results.hpp"
#include "oracle/repair/lineage.hpp"
#include "oracle/selection/selector.hpp"
#include "repair/material.hpp"

namespace faultline::ranking {

/// Trains selectors, keeps the best in validation, and scores it against simpler rules.
class SelectorContest {
 public:
  /// `features` and `target` name a design, or are "auto". Splits the findings. Keeps a reference
  /// to the material's inputs.
  SelectorContest(const std::string& features, const std::string& target,
                  repair::Material& material, const Random& random, Monitor& monitor);

  /// Adds the figures to `result`, which has the models' `ranking`. The `backbone` may be null.
  oracle::Selector hold(const std::shared_ptr<const oracle::Backbone>& backbone,
                        SelectResult& result, Monitor& monitor) const;

 private:
  /// How many of each kind of image the forests learn from.
  struct Sizes {
    std::size_t real = 30'000;
    std::size_t agreed = 8000;
    std::size_t findings = 15'000;
  };

  Sizes most_;
  const oracle::Inputs& inputs_;
  Random random_;
  std::vector<std::pair<oracle::Selector::Features, oracle::Selector::Target>> designs_;
  data::ImageSet training_;
  data::ImageSet measuring_;
  repair::FindingPool pool_;
  oracle::Partition parts_;
};

}  // namespace faultline::ranking
