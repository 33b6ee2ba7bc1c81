#pragma once

#include "engine/repair/material.hpp"
#include "engine/results.hpp"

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

/// "harm", or else against the control, "gain" or "no gain". Nothing without a control.
std::optional<std::string> overall_outcome(const RetrainResult& result);

}  // namespace faultline
