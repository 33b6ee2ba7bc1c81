#pragma once

#include "data/results/results.hpp"
#include "data/results/weakness_images.hpp"
#include "oracle/models/inputs.hpp"

namespace faultline {

/// A run's weaknesses of the candidate, with their places in it.
struct WeaknessesToMend {
  RunResult run;
  std::vector<std::size_t> places;
  std::vector<data::WeaknessImages> images;
};

/// Measures the reference, the candidate and the `mended` model on the measuring split and on the
/// weaknesses, and sets the outcome.
void judge_mending(const oracle::Inputs& inputs, const oracle::Model& mended,
                   const WeaknessesToMend& weaknesses, Mending& mending, Monitor& monitor);

}  // namespace faultline
