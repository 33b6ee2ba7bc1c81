#pragma once

#include <span>
#include <vector>

#include "data/results/findings.hpp"
#include "engine/figures/measurement.hpp"
#include "engine/gate/real_images.hpp"

/// What a gate keeps of its failures, to show them and to measure them again.
namespace faultline {

struct GateEvidence {
  /// Held-out images that only the candidate gets wrong, with the data's labels. Sets the
  /// weaknesses' examples. Unedited images are kept as pixels only with `shows_real`.
  GateEvidence(const Inputs& inputs, bool shows_real, FoundWeaknesses& found);

  /// Adds the `questions` that failed. The `tally` is of the `answers`.
  void add_real_losses(const Inputs& inputs, bool shows_real,
                       std::span<const RealQuestion> questions, const Answers& answers,
                       const Tally& tally);

  data::Findings findings;
  std::vector<Weakness> real_losses;
  std::vector<data::WeaknessImages> images;  ///< Of the weaknesses, and then of the real losses.
};

}  // namespace faultline
