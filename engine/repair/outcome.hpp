#pragma once

#include "data/results/results.hpp"
#include "engine/repair/material.hpp"

/// What a repair did to the weaknesses.
namespace faultline {

/// Each on the images that confirmed it. The `control` may be null.
std::vector<RepairedWeakness> repaired_weaknesses(const std::vector<KnownWeakness>& weaknesses,
                                                  const oracle::Model& before,
                                                  const oracle::Model& after,
                                                  const oracle::Model* control);

/// Searches the named edits afresh for where the `repaired` model is worse than the first input.
std::vector<Weakness> weaknesses_made(const Inputs& inputs, const data::ImageSet& measuring,
                                      const oracle::Model& repaired, const RetrainOptions& options,
                                      Job& job);

/// "known" where the data says that models were trained on its measuring images, and "possible"
/// where it has no splits.
std::optional<std::string> training_overlap_of(const data::Dataset& dataset);

/// "harm"; "undecided" for a loss on images that the original may know by heart; or else against
/// the control, "gain" or "no gain". Nothing without a control.
std::optional<std::string> overall_outcome(const RetrainResult& result);

}  // namespace faultline
