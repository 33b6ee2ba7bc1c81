#pragma once

#include <functional>
#include <vector>

#include "search/scheduler.hpp"
#include "search/weaknesses/held_out.hpp"

namespace faultline::search {

/// Tests each claim on held-out images, as it comes. A claim is looked at a few times, at sizes
/// that are fixed before its first trial, and each look has a part of its risk. So all the
/// intervals hold together, whenever the search ends. No other task sees what it measures.
class Confirmation final : public Task {
 public:
  using OnConfirmed = std::function<void(const MeasuredClaim&)>;

  /// Keeps references to the first three. `on_confirmed` may be empty.
  Confirmation(Trials& trials, HeldOut& held_out, const std::vector<Claim>& claims, Random random,
               OnConfirmed on_confirmed);

  double gain() override;
  void step() override;

  /// Every claim. A look that was cut short counts as far as it got.
  [[nodiscard]] std::vector<MeasuredClaim> measured();
  /// The queries that had been spent at the first confirmation.
  [[nodiscard]] std::optional<std::int64_t> first_confirmed_at() const {
    return first_confirmed_at_;
  }
  /// Whether a claim is waiting for a look that may well confirm it.
  [[nodiscard]] bool has_likely_claim() const;

 private:
  struct Test {
    [[nodiscard]] bool has_waiting_curves() const;
    [[nodiscard]] double gain() const;

    MeasuredClaim claim;
    std::vector<Trial> drawn;
    std::vector<std::size_t> looks;  ///< The trials at each that is still to come, the next last.
    std::size_t pictures = 0;
    double worth = 1;
    std::size_t decided_at = 0;  ///< The trials at the last look.
    double risk = 0;             ///< Of each look.
  };

  void plan_new_claims();
  void look_at(Test& test) const;
  void measure_curves(Test& test);

  Trials& trials_;
  HeldOut& held_out_;
  const std::vector<Claim>& claims_;
  Random random_;
  OnConfirmed on_confirmed_;
  std::vector<Test> tests_;
  std::optional<std::int64_t> first_confirmed_at_;
};

}  // namespace faultline::search
