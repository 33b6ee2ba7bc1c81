#pragma once

#include <functional>
#include <span>
#include <vector>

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

/// The queries that it would take to double the trials of the steps that stand in a pass's way.
std::int64_t open_step_trials(const Trials& trials, std::span<const Step> steps,
                              Comparison comparison);
/// Doubles their trials until none is left, or `trials` has spent `ceiling`.
void settle_steps(Trials& trials, std::span<Step> steps, Comparison comparison,
                  std::int64_t ceiling, Random random);

/// The steps, of one class or of all, whose `loss` the stronger half of their edit does not show.
/// The likeliest come first.
std::vector<Lead> step_leads(const Trials& trials, std::span<const Step> steps,
                             Comparison comparison,
                             const std::function<double(const Trial&)>& loss);

}  // namespace faultline::search
