#pragma once

#include <functional>
#include <span>
#include <vector>

#include "search/scheduler.hpp"
#include "search/weaknesses/claim.hpp"
#include "search/weaknesses/mining.hpp"
#include "search/weaknesses/trials.hpp"

/// Each named edit alone, at every strength. What a pass rules out comes from here.
namespace faultline::search {

/// One side of an edit between two strengths, on the searched images of all classes.
struct Step {
  [[nodiscard]] Rule rule() const { return {.edits = {strengths}}; }

  EditCondition strengths;
  std::vector<Trial> trials;
};

/// For each range: its first quarter, its second, its stronger half, and its very limit.
std::vector<Step> steps_of(const data::EditRanges& ranges);

/// With each picture counted once, and each class at its share of the data.
oracle::PairedCounts counts_of(const Trials& trials, const Step& step, Comparison comparison);
oracle::Allowance allowance_of(const Trials& trials, const Step& step, Comparison comparison);

/// A step as a claim, by its trials so far.
Claim claim_of(const Trials& trials, const Step& step, Comparison comparison);

/// Doubles the trials of the steps that stand in a pass's way. One that seems to lose too much
/// becomes a claim, since only held-out images confirm.
class Sweep final : public Task {
 public:
  /// Keeps references to the first three.
  Sweep(Trials& trials, std::vector<Step>& steps, std::vector<Claim>& claims, Comparison comparison,
        Random random);

  /// A pass needs all the open steps, so each counts for little while there are many.
  double gain() override;
  void step() override;

 private:
  /// What a step needs, as judged when it had so many trials.
  struct Need {
    std::optional<std::size_t> judged_at;
    std::size_t trials = 0;
    std::optional<Claim> claim;
  };

  [[nodiscard]] Need need_of(const Step& step) const;
  /// The queries that the open steps need. Those that have grown by less are not judged again.
  std::size_t judge_steps(double least_growth);
  [[nodiscard]] bool may_claim(const Need& need) const;

  Trials& trials_;
  std::vector<Step>& steps_;
  std::vector<Claim>& claims_;
  Comparison comparison_;
  Random random_;
  std::vector<Need> needs_;
  std::size_t claims_made_ = 0;
  std::int64_t spent_at_gain_ = -1;
};

/// The steps, of one class or of all, whose `loss` the stronger half of their edit does not show.
/// The likeliest come first.
std::vector<Lead> step_leads(const Trials& trials, std::span<const Step> steps,
                             Comparison comparison,
                             const std::function<double(const Trial&)>& loss);

}  // namespace faultline::search
