#pragma once

#include <vector>

#include "search/weaknesses/trials.hpp"

namespace faultline::search {

/// The trials from which rules are proposed.
struct Exploration {
  std::vector<Trial> unedited;
  /// For each range, that edit alone in the stronger half of it, with the classes in turn.
  std::vector<std::vector<Trial>> single_edits;
  /// Several edits at random, and then variations of those on which the models differed.
  std::vector<Trial> mixed;
  SoftLoss soft_loss;
};

/// Spends about half of the budget.
Exploration explore(Trials& trials, Random random);

}  // namespace faultline::search
