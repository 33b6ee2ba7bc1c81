#pragma once

#include <optional>
#include <vector>

#include "oracle/scores/decision.hpp"
#include "search/weaknesses/rule.hpp"
#include "search/weaknesses/trial.hpp"

namespace faultline::search {

/// The counts between two shares of an edit's range, with a rule's other conditions in force.
struct CurvePoint {
  /// Counts these trials. `of_rows` gives the picture of each row.
  void take(std::span<const Trial> trials, Comparison comparison, std::span<const int> of_rows);

  float low = 0;
  float high = 0;
  TrialCounts counts;
  int pictures = 0;
  std::vector<Trial> waiting;  ///< Trials that are still to be run. Until then, it is not told.
};

/// A rule on which one model seems to be worse, before any held-out image is used.
struct Claim {
  static constexpr double kLikely = 2;

  Comparison comparison;
  Rule rule;
  double drop = 0;
  std::vector<std::vector<CurvePoint>> curves;  ///< For each of the rule's edits.
  double z_score = 0;      ///< Its standard errors above the least drop, on the searched images.
  double variance = 0.25;  ///< Of one trial's loss.
  double surplus = 0;      ///< Its drop less the allowed one, on the searched images.

  [[nodiscard]] bool asks_the_same(const Claim& other) const {
    return comparison == other.comparison && rule == other.rule;
  }
  /// Whether it will probably be confirmed. One that may not be must hide no other.
  [[nodiscard]] bool is_likely() const { return z_score >= kLikely; }
};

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

}  // namespace faultline::search
