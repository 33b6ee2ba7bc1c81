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

  /// Takes the `risk` of a search's setup. Throws when all those would pass 5%.
  void take_risk(const WeaknessSetup& setup);
  /// The trials that may confirm the rule, in their order: one of each picture, and where pictures
  /// are few, further edits of each in turn. The classes have the data's shares.
  [[nodiscard]] std::vector<Trial> draw(const WeaknessSetup& setup, const Rule& rule,
                                        std::size_t most_pictures, Random& random) const;
  /// Adds these to the claim's trials, as the user's own models answer them. False when the time is
  /// up.
  static bool measure(Trials& trials, std::span<Trial> drawn, MeasuredClaim& claim);
  /// Decides the claim by its trials. `extra` is added to its allowed drop.
  void decide(const WeaknessSetup& setup, double risk, double extra, MeasuredClaim& claim) const;
  /// Measures each claim once, on its share of the queries that are left. All their intervals hold
  /// together, but for the `risk` of the trials' setup. `extra_allowance` may look at all the
  /// claims.
  std::vector<MeasuredClaim> confirm(Trials& trials, std::span<const Claim> claims, Random& random,
                                     const ExtraAllowance& extra_allowance = {});
  /// The drop on the same images, without the claim's edits.
  static double unedited_drop(Trials& trials, const MeasuredClaim& claim);

  /// Sets the claim's decision from the `counts` of some of its pictures, and what it still needs.
  void decide(const WeaknessSetup& setup, const oracle::PairedCounts& counts,
              const oracle::Allowance& allowance, double risk, MeasuredClaim& claim) const;

 private:
  SearchSet search_set_;
  RowsByClass rows_;
  /// Of each class, to give a sample the data's shares. Empty where all the images are used.
  std::vector<double> kept_shares_;
  std::int64_t picture_count_ = 0;
  double risk_left_ = oracle::kSignificance;
};

}  // namespace faultline::search
