#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/results/results.hpp"
#include "repair/material.hpp"

/// What a repair did.
namespace faultline::repair {

/// Each on the images that confirmed it. The `control` may be null. The words are left empty.
std::vector<RepairedWeakness> repaired_weaknesses(const std::vector<KnownWeakness>& weaknesses,
                                                  const oracle::Model& before,
                                                  const oracle::Model& after,
                                                  const oracle::Model* control);

/// "harm"; "undecided" for a loss on images that the original may know by heart; or else against
/// the control, "gain" or "no gain". Nothing without a control.
std::optional<std::string> overall_outcome(const RetrainResult& result);

/// The versions of a model on the `measuring` images through the camera. The control may be null.
RepairedField repaired_field(const gan::TrainedCamera& camera, const data::ImageSet& measuring,
                             const oracle::Model& before, const oracle::Model& after,
                             const oracle::Model* control);

}  // namespace faultline::repair
