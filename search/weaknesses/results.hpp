#pragma once

#include "data/results/weakness_images.hpp"
#include "data/results/weaknesses.hpp"
#include "search/weaknesses/weaknesses.hpp"

/// Claims as the values that a run stores. Their sentences are left to the reports.
namespace faultline::search {

Weakness weakness_of(const MeasuredClaim& claim, const WeaknessSetup& setup);

/// Its held-out images. Unedited ones are kept as pixels only with `shows_real`.
data::WeaknessImages evidence_of(const MeasuredClaim& claim, const WeaknessSetup& setup,
                                 bool shows_real);

WeaknessSearch what_was_tried(const Weaknesses& searched, const WeaknessSetup& setup);

LearnedClaim learned_claim_of(const MeasuredClaim& claim, const WeaknessSetup& setup);

}  // namespace faultline::search
