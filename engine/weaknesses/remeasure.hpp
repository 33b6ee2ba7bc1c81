#pragma once

#include <vector>

#include "engine/inputs/inputs.hpp"
#include "search/weaknesses/stored_images.hpp"

namespace faultline {

/// The `given` data, or else the run's own if that is still there. Otherwise its path is empty.
DataOptions data_of_run(DataOptions given, const RunResult& summary);
/// Reads the data as the run that has these weaknesses did.
Inputs inputs_to_remake(const std::vector<data::WeaknessImages>& stored, const DataOptions& options,
                        Job& job, const std::vector<oracle::Card>& cards = {});

/// `StoredImages::weakness`, with its sentence.
RemeasuredWeakness remeasured(const RunResult& run, std::size_t place,
                              const search::StoredImages& images, const oracle::Classifier& model);

}  // namespace faultline
