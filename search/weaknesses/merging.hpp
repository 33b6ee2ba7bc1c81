#pragma once

#include <vector>

#include "search/weaknesses/claim.hpp"

/// Which confirmed claims are told, and in what order.
namespace faultline::search {

/// Puts the most important first.
void sort_by_importance(std::vector<MeasuredClaim>& claims);

/// Sorted, and without those that repeat a wider one. Lesser signs of a claim become its `related`.
std::vector<MeasuredClaim> merged(std::vector<MeasuredClaim> claims);

/// Adds those of the `learned` weaknesses that say more than the `named` ones and each other.
void merge_learned(std::vector<MeasuredClaim> learned, std::vector<MeasuredClaim>& named);

}  // namespace faultline::search
