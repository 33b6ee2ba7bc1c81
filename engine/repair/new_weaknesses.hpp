#pragma once

#include "data/results/results.hpp"
#include "engine/inputs/inputs.hpp"

namespace faultline {

/// Searches the named edits afresh for where the `repaired` model is worse than the first input.
std::vector<Weakness> weaknesses_made(const Inputs& inputs, const data::ImageSet& measuring,
                                      const oracle::Model& repaired, const RetrainOptions& options,
                                      Job& job);

}  // namespace faultline
