#include "search/weaknesses/confirmation.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "search/weaknesses/settings.hpp"

namespace faultline::search {

namespace {

/// About so many standard errors make half of an interval, at the risk of one look.
constexpr double kDeviations = 3;

/// The shares of the claims from 0 on add up to 1, however many come: a third, a sixth, a tenth.
double share_of_risk(std::size_t claim) {
  return 2.0 / static_cast<double>((claim + 2) * (claim + 3));
}

/// The first look has about even odds to confirm the claim, if the search was right. The last comes
/// first.
std::vector<std::size_t> looks_for(const Claim& claim, std::size_t pictures, std::size_t trials,
                                   std::size_t most_at_first) {
  const double needed =
      claim.variance *
      std::pow(kDeviations / std::max(0.01, kNamed.kept_surplus * claim.surplus), 2);
  std::vector<std::size_t> looks{trials};
  for (std::size_t size = std::min(
           most_at_first, std::max(kNamed.fewest_held_out, static_cast<std::size_t>(needed)));
       pictures > 0; size *= kNamed.look_ratio) {
    // Each picture is then tried equally often.
    if (3 * size > 2 * pictures) size = std::max(1UL, (size + pictures / 2) / pictures) * pictures;
    if (3 * size > 2 * trials) break;
    looks.insert(looks.begin() + 1, size);
  }
  return looks;
}

}  // namespace

Confirmation::Confirmation(Trials& trials, HeldOut& held_out, const std::vector<Claim>& claims,
                           Random random, OnConfirmed on_confirmed)
    : trials_(trials),
      held_out_(held_out),
      claims_(claims),
      random_(random),
      on_confirmed_(std::move(on_confirmed)) {
  held_out.take_risk(trials.setup);
}

void Confirmation::plan_new_claims() {
  const WeaknessSetup& setup = trials_.setup;
  for (std::size_t place = tests_.size(); place < claims_.size(); ++place) {
    Random random = random_.fork("claim", place);
    Test& test = tests_.emplace_back(
        Test{{claims_[place]},
             held_out_.draw(setup, claims_[place].rule, kNamed.most_held_out, random)});
    std::set<std::size_t> rows;
    for (const Trial& trial : test.drawn) rows.insert(trial.row);
    test.pictures = rows.size();
    test.worth = worth_of(test.claim.rule, test.claim.comparison, setup);
    test.looks =
        looks_for(test.claim, test.pictures, test.drawn.size(),
                  std::min(kNamed.most_at_first_look, 1 + setup.queries / kNamed.looks_in_budget));
    test.risk = setup.risk * share_of_risk(place) / static_cast<double>(test.looks.size());
    if (test.drawn.empty()) test.looks.clear();
    held_out_.decide(setup, test.risk, 0, test.claim);
  }
}

bool Confirmation::Test::has_waiting_curves() const {
  return std::ranges::any_of(claim.curves, [](const std::vector<CurvePoint>& curve) {
    return !curve.empty() && !curve.back().waiting.empty();
  });
}

double Confirmation::Test::gain() const {
  const oracle::Decision& decision = claim.decision;
  if (decision.is_confirmed() && has_waiting_curves())
    return kNamed.sharpening_gain / static_cast<double>(kNamed.curve_trials * kNamed.curve_steps);
  if (looks.empty()) return 0;
  const auto cost = static_cast<double>(looks.back() - claim.held_out.size());
  if (decision.is_confirmed()) return decided_at < pictures ? kNamed.sharpening_gain / cost : 0;
  const auto [drop, low, high] = decision.interval;
  if (!decision.matters && high <= decision.allowed) return 0;
  // By now it is so many of its interval's halves above the allowance, and it must come to 1.
  const double reach = (drop - decision.allowed) / std::max(1e-6, drop - low);
  const double narrowing =
      std::sqrt(static_cast<double>(decided_at) / static_cast<double>(drawn.size()));
  const double chance = oracle::normal_share_below(
      decided_at == 0 ? claim.z_score - 1 : kDeviations * (reach - narrowing));
  return kNamed.claim_gain * std::max(worth * chance, decision.matters ? kNamed.least_chance : 0) /
         cost;
}

double Confirmation::gain() {
  plan_new_claims();
  return tests_.empty() ? 0 : std::ranges::max_element(tests_, {}, &Test::gain)->gain();
}

void Confirmation::look_at(Test& test) const {
  if (test.claim.held_out.size() == test.decided_at) return;
  oracle::Decision& decision = test.claim.decision;
  const oracle::Decision earlier = decision;
  held_out_.decide(trials_.setup, test.risk, 0, test.claim);
  test.decided_at = test.claim.held_out.size();
  // Both intervals hold, so a wider one takes nothing back.
  if (earlier.is_confirmed() && !decision.is_confirmed() &&
      decision.interval.value > earlier.interval.low && earlier.interval.low > decision.allowed) {
    decision.interval.low = earlier.interval.low;
    decision.status = oracle::Status::confirmed;
    decision.matters = false;
  }
}

void Confirmation::measure_curves(Test& test) {
  for (std::vector<CurvePoint>& curve : test.claim.curves) {
    for (CurvePoint& point : curve) {
      point.waiting.resize(trials_.affordable(point.waiting.size()));
      if (point.waiting.empty() || !trials_.run(point.waiting, Runner::Mode::exact)) {
        curve.clear();
        break;
      }
      point.take(std::exchange(point.waiting, {}), test.claim.comparison, trials_.pictures());
    }
  }
}

void Confirmation::step() {
  Test& test = *std::ranges::max_element(tests_, {}, &Test::gain);
  const bool was_confirmed = test.claim.decision.is_confirmed();
  if (was_confirmed && test.has_waiting_curves()) return measure_curves(test);
  const std::size_t done = test.claim.held_out.size();
  const std::size_t count = std::min(trials_.batch(), test.looks.back() - done);
  if (!HeldOut::measure(trials_, std::span(test.drawn).subspan(done, count), test.claim) ||
      done + count < test.looks.back())
    return;
  test.looks.pop_back();
  look_at(test);
  // A later look can take a claim back, and a gate has then not failed after all.
  if (std::ranges::none_of(tests_,
                           [](const Test& one) { return one.claim.decision.is_confirmed(); }))
    first_confirmed_at_.reset();
  if (was_confirmed || !test.claim.decision.is_confirmed()) return;
  first_confirmed_at_ = first_confirmed_at_.value_or(trials_.spent());
  if (on_confirmed_) on_confirmed_(test.claim);
}

bool Confirmation::has_likely_claim() const {
  return std::ranges::any_of(tests_, [](const Test& test) {
    return !test.looks.empty() && test.claim.decision.matters &&
           (test.claim.is_likely() || test.decided_at > 0);
  });
}

std::vector<MeasuredClaim> Confirmation::measured() {
  plan_new_claims();
  std::vector<MeasuredClaim> all;
  for (Test test : tests_) {
    look_at(test);
    all.push_back(std::move(test.claim));
  }
  return all;
}

}  // namespace faultline::search
