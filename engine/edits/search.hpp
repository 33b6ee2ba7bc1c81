#pragma once

#include "core/budget.hpp"
#include "data/results/results.hpp"
#include "engine/inputs/inputs.hpp"

namespace faultline {

/// Whether the options ask for the method `edits`, or leave it open: it is the default for
/// photographs.
bool may_search_edits(const SearchOptions& options);

/// `diff` or `fuzz` by named edits of the measuring split, with no generator. `--time` counts on
/// the `clock`.
RunResult search_edits(Inputs inputs, SearchOptions options, Job& job, const Stopwatch& clock);

}  // namespace faultline
