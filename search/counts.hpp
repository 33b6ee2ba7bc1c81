#pragma once

#include "data/results/results.hpp"
#include "data/results/review.hpp"
#include "search/evaluator.hpp"

/// What a run's summary counts.
namespace faultline::search {

void count_findings(const Evaluator& evaluator, RunResult& summary);
/// To those of an earlier attempt, if the summary has them.
void add_paper_counts(Counts counts, RunResult& summary);
/// Sets `kinds` and `faults`.
void count_kinds(const data::FindingStore& findings, RunResult& summary);
/// Sets `review`, and lets it overrule `reliable`.
void add_review(RunResult& summary, const data::ReviewedFindings& run);

}  // namespace faultline::search
