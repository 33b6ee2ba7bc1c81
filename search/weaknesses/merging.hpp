#pragma once

#include <vector>

#include "search/weaknesses/weaknesses.hpp"

/// Which confirmed claims are told, and in what order.
namespace faultline::search {

/// Puts the most important first.
void sort_by_importance(std::vector<MeasuredClaim>& claims);

/// Sorted, and without those that repeat a wider one. Lesser signs of a claim become its `related`.
std::vector<MeasuredClaim> merged(std::vector<MeasuredClaim> claims);

}  // namespace faultline::search
