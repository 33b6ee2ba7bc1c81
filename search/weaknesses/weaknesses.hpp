#pragma once

#include <span>
#include <vector>

#include "oracle/scores/decision.hpp"
#include "search/weaknesses/proposer.hpp"
#include "search/weaknesses/trials.hpp"

/// Explore, propose, and confirm on held-out images. docs/weaknesses.md gives the method.
namespace faultline::search {

/// What would decide a question: at most one of these. Neither, where its drop is so near the
/// allowed one that nothing would.
struct Needs {
  std::optional<std::int64_t> more_pictures;  ///< In the data.
  std::optional<double> times_the_budget;
};

struct MeasuredClaim : Claim {
  std::vector<Trial> held_out;
  TrialCounts counts;
  oracle::Decision decision;  ///< Its interval holds together with those of all the other claims.
  std::optional<int> answer;  ///< The wrong one, where most are the same.
  std::vector<Rule> related;  ///< Confirmed too, but lesser signs of the same mistake.
  Needs needs;                ///< Where it is undecided, and that matters.
};

/// The questions that came to something, each list with the most important first.
struct Outcomes {
  /// Puts a claim into its list, if it belongs in one.
  void add(MeasuredClaim claim);

  std::vector<MeasuredClaim> confirmed;
  std::vector<MeasuredClaim> undecided;  ///< Those that matter.
  std::vector<MeasuredClaim> tolerated;  ///< Sure drops that may pass.
};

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

/// Measures each claim on held-out images, with what is left of the budget. All their intervals
/// hold together, but for the chance `significance`. `extra_allowance` may look at all of them.
std::vector<MeasuredClaim> measure_held_out(
    Trials& trials, std::span<const Claim> claims, double significance, Random& random,
    const std::function<double(const Claim&, std::span<const MeasuredClaim>)>& extra_allowance =
        {});

/// After a stop, the result means nothing.
Weaknesses find_weaknesses(const WeaknessSetup& setup, Monitor& monitor);

}  // namespace faultline::search
