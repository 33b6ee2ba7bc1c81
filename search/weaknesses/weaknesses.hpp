#pragma once

#include <span>
#include <vector>

#include "oracle/scores/decision.hpp"
#include "search/weaknesses/held_out.hpp"
#include "search/weaknesses/sweep.hpp"
#include "search/weaknesses/trials.hpp"

/// Explore, propose, and confirm on held-out images. docs/weaknesses.md gives the method.
namespace faultline::search {

struct Weaknesses : Outcomes {
  int claims = 0;
  std::int64_t queries = 0;
  std::int64_t searched_images = 0;
  std::int64_t held_out_pictures = 0;
  std::int64_t budget = 0;
  double seconds = 0;  ///< With those before a kill.
  std::vector<Step> steps;
  /// The last model's greatest drop, on all classes, that any step leaves possible.
  std::optional<double> drop_ruled_out;
  std::vector<int> pictures;  ///< Of each row; the same for near duplicates.
};

/// A lone model against its baseline, or each later model against the first and the reverse.
std::vector<Comparison> comparisons_of(std::size_t models, bool only_last = false);

/// After a stop, the result means nothing.
Weaknesses find_weaknesses(const WeaknessSetup& setup, HeldOut& held_out, Monitor& monitor);

}  // namespace faultline::search
