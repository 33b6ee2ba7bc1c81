#pragma once

#include <vector>

#include "data/dataset.hpp"
#include "data/results/results.hpp"
#include "data/results/weakness_images.hpp"
#include "engine/inputs/inputs.hpp"
#include "engine/options.hpp"
#include "oracle/models/classifier.hpp"

namespace faultline {

/// The `given` data, or else the run's own if that is still there. Otherwise its path is empty.
DataOptions data_of_run(DataOptions given, const RunResult& summary);
/// Reads the data as the run that has these weaknesses did.
Inputs inputs_to_remake(const std::vector<data::WeaknessImages>& stored, const DataOptions& options,
                        Job& job, const std::vector<oracle::Card>& cards = {});

/// A weakness's held-out images, made again from those of their sources that the data still holds.
struct RemadeImages {
  RemadeImages(const data::WeaknessImages& stored, const data::Dataset& dataset);

  data::ImageSet set;
  std::vector<int> other_right;
  std::vector<data::Edits> edits;
  std::vector<data::Column> columns;  ///< Those of the set, which a gate's waivers may name.
};

/// The weakness at this `place` of the run, from 0, with `model` in place of the weaker one. The
/// `images` must not be empty.
RemeasuredWeakness remeasured(const RunResult& run, std::size_t place, const RemadeImages& images,
                              const oracle::Classifier& model, std::size_t weaknesses);

/// Likewise for a gate's real loss, by the gate's own rule, and on the pictures as their files have
/// them. Nothing when the data holds none of those.
std::optional<RemeasuredWeakness> remeasured_loss(const RunResult& run, std::size_t place,
                                                  const data::WeaknessImages& stored,
                                                  const data::Dataset& dataset,
                                                  const oracle::Model& model, Job& job);

}  // namespace faultline
