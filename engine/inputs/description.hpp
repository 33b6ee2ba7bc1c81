#pragma once

#include <span>
#include <vector>

#include "engine/inputs/inputs.hpp"
#include "search/measurement.hpp"

namespace faultline {

FileHash file_hash(const Path& path);
/// A model's files with their hashes, and how it is fed and read.
ModelInfo model_info(const oracle::Model& model);
/// `data` and `models`, without running anything.
Measurement describe_inputs(const Inputs& inputs);

/// Warns of the answers that are NaN, or outputs that are no class.
void warn_of_missing_answers(const oracle::Model& model, std::span<const oracle::Answer> answers,
                             Job& job);

/// `search::measure` of one of the `dataset`'s sets, with those warnings.
search::Answers answers_on(const std::vector<oracle::Model>& models, const data::ImageSet& set,
                           const data::Dataset& dataset, Job& job);

}  // namespace faultline
