#pragma once

#include <span>
#include <vector>

#include "oracle/scores/intervals.hpp"
#include "search/weaknesses/proposer.hpp"
#include "search/weaknesses/trials.hpp"

/// Explore, propose, and confirm on held-out images. docs/weaknesses.md gives the method.
namespace faultline::search {

struct ConfirmedClaim : Claim {
  std::vector<Trial> held_out;
  TrialCounts counts;
  oracle::Interval interval;  ///< It holds together with those of all the other claims.
  std::optional<int> answer;  ///< The wrong one, where most are the same.
  double least_drop = 0;      ///< What the interval must lie above.
  std::vector<Rule> related;  ///< Confirmed too, but lesser signs of the same mistake.
};

struct Weaknesses {
  std::vector<ConfirmedClaim> confirmed;  ///< The most important first.
  int claims = 0;
  std::int64_t queries = 0;
  std::int64_t searched_images = 0;
  std::int64_t held_out_pictures = 0;
  std::int64_t budget = 0;
  double seconds = 0;                            ///< With those before a kill.
  std::vector<std::vector<Trial>> single_edits;  ///< As in `Exploration`.
  std::vector<int> pictures;                     ///< Of each row; the same for near duplicates.
};

/// A lone model against its baseline, or each later model against the first and the reverse.
std::vector<Comparison> comparisons_of(std::size_t models);

/// Measures each claim on held-out images, with what is left of the budget. All their intervals
/// hold together, but for this chance.
std::vector<ConfirmedClaim> measure_held_out(Trials& trials, std::span<const Claim> claims,
                                             double significance, Random& random);
/// Puts the most important first.
void sort_by_importance(std::vector<ConfirmedClaim>& claims);

/// After a stop, the result means nothing.
Weaknesses find_weaknesses(const WeaknessSetup& setup, Monitor& monitor);

}  // namespace faultline::search
