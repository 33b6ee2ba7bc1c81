#pragma once

#include <vector>

#include "search/weaknesses/sweep.hpp"
#include "search/weaknesses/trials.hpp"

namespace faultline::search {

/// The trials from which rules are proposed.
struct Exploration {
  std::vector<Trial> unedited;
  std::vector<Step> steps;  ///< Of each edit alone.
  /// Several edits at random, and then variations of those on which the models differed.
  std::vector<Trial> mixed;
  SoftLoss soft_loss;
};

/// Spends about half of the budget.
Exploration explore(Trials& trials, Random random);

}  // namespace faultline::search
