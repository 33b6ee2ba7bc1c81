#pragma once

#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "oracle/scores/decision.hpp"
#include "search/weaknesses/confirmation.hpp"
#include "search/weaknesses/held_out.hpp"
#include "search/weaknesses/proposer.hpp"
#include "search/weaknesses/sweep.hpp"
#include "search/weaknesses/trials.hpp"

/// Explore, propose, and confirm on held-out images. docs/weaknesses.md gives the method.
namespace faultline::search {

struct Weaknesses : Outcomes {
  int claims = 0;
  std::int64_t queries = 0;
  std::int64_t searched_images = 0;
  std::int64_t held_out_pictures = 0;
  std::int64_t budget = 0;  ///< The queries that it could have made.
  double seconds = 0;       ///< With those before a kill.
  std::vector<Step> steps;
  /// The last model's greatest drop, on all classes, that any step leaves possible.
  std::optional<double> drop_ruled_out;
  std::vector<int> pictures;  ///< Of each row; the same for near duplicates.
};

/// A lone model against its baseline, or each later model against the first and the reverse.
std::vector<Comparison> comparisons_of(std::size_t models, bool only_last = false);

/// The search under named edits. Its tasks share the queries by their gain, and it can end after
/// any batch.
class NamedSearch {
 public:
  enum class Until : std::uint8_t {
    planned,  ///< It has explored as planned, and nothing is left to decide.
    failed,   ///< Likewise, or the first weakness is confirmed and has been looked into.
    spent     ///< Only the end of its time or its queries stops it.
  };

  /// Keeps references to the first three.
  NamedSearch(const WeaknessSetup& setup, HeldOut& held_out, Monitor& monitor,
              Confirmation::OnConfirmed on_confirmed = {});

  /// Goes on for at most so many `seconds`. `has_failed` says that a loss is known already.
  void run(Until until = Until::planned, std::optional<double> seconds = {},
           bool has_failed = false);
  [[nodiscard]] bool has_likely_claim() const { return confirmation_.has_likely_claim(); }
  /// After a stop, it means nothing.
  [[nodiscard]] Weaknesses result();

 private:
  [[nodiscard]] bool has_looked_into_failure(bool has_failed) const;

  HeldOut& held_out_;
  Random random_;
  Trials trials_;
  std::vector<Claim> claims_;  ///< They come from the searched images alone.
  Exploration exploration_;
  Confirmation confirmation_;
  std::deque<Proposer> proposers_;
  std::deque<Sweep> sweeps_;
  bool was_late_ = false;
};

}  // namespace faultline::search
