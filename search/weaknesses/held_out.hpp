#pragma once

#include <functional>
#include <span>
#include <vector>

#include "search/weaknesses/claim.hpp"
#include "search/weaknesses/trials.hpp"

namespace faultline::search {

/// The one owner of the images that no search for weaknesses may see, and of the 5% chance of a
/// false claim. It splits the real images, with near duplicates on one side, and confirms claims on
/// its own part.
class HeldOut {
 public:
  using ExtraAllowance = std::function<double(const Claim&, std::span<const MeasuredClaim>)>;

  explicit HeldOut(const WeaknessSetup& setup);

  [[nodiscard]] const SearchSet& search_set() const { return search_set_; }
  [[nodiscard]] std::int64_t picture_count() const { return picture_count_; }

  /// Measures each claim with what is left of the trials' budget. All their intervals hold
  /// together, but for the `risk` of the trials' setup. Throws when all the calls' risks would pass
  /// 5%. `extra_allowance` may look at all the claims.
  std::vector<MeasuredClaim> confirm(Trials& trials, std::span<const Claim> claims, Random& random,
                                     const ExtraAllowance& extra_allowance = {});
  /// The drop on the same images, without the claim's edits.
  static double unedited_drop(Trials& trials, const MeasuredClaim& claim);

  /// Sets the claim's decision from the `counts` of some of its pictures, and what it still needs.
  void decide(const WeaknessSetup& setup, const oracle::PairedCounts& counts,
              const oracle::Allowance& allowance, double risk, MeasuredClaim& claim) const;

 private:
  /// Up to so many of the rule's images, at most one of each picture, with the data's shares of the
  /// classes.
  [[nodiscard]] std::vector<Trial> draw(const WeaknessSetup& setup, const Rule& rule,
                                        std::size_t count, Random& random) const;

  SearchSet search_set_;
  RowsByClass rows_;
  /// Of each class, to give a sample the data's shares. Empty where all the images are used.
  std::vector<double> kept_shares_;
  std::int64_t picture_count_ = 0;
  double risk_left_ = oracle::kSignificance;
};

}  // namespace faultline::search
