#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/results/results.hpp"

/// What a comparison of models opens with.
namespace faultline {

/// The model of the two that is surely the less accurate on the real images, if one is.
std::optional<int> less_accurate(const FlipCounts& flips);

/// The most important first: a clipped input, a sure loss on real images, weaknesses, and what is
/// undecided.
std::string weakness_verdict(const RunResult& run);
/// What that rests on: defects, doubts, the differences of the interfaces, the guesses, and the
/// kind of change.
std::vector<std::string> verdict_terms(const RunResult& run);

}  // namespace faultline
