#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/figures/scores.hpp"
#include "engine/inputs/inputs.hpp"
#include "engine/job.hpp"
#include "engine/results.hpp"
#include "oracle/models/model.hpp"
#include "oracle/scores/flips.hpp"

namespace faultline {

FileHash file_hash(const Path& path);
/// A model's files with their hashes, and how it is fed and read.
ModelInfo model_info(const oracle::Model& model);
/// `data` and `models`, without running anything.
Measurement describe_inputs(const Inputs& inputs);

/// Warns of the answers that are NaN, or outputs that are no class.
void warn_of_missing_answers(const oracle::Model& model, const Matrix& answers, Job& job);
/// Each model's log-probabilities, with those warnings.
std::vector<Matrix> answers_of(const std::vector<oracle::Model>& models, data::ImageView images,
                               Job& job);

/// Adds the models' `answers` to `images` of the measuring split to their `description`.
Measurement measurement_of(Measurement description, const std::vector<Matrix>& answers,
                           const data::ImageSet& images);
/// Both of those.
Measurement measure_models(Measurement description, const std::vector<oracle::Model>& models,
                           const data::ImageSet& images, Job& job);

/// Nothing without images. Where near duplicates make fewer `pictures` than images, the interval is
/// as wide as for those.
std::optional<Share> share_of(std::int64_t right, std::int64_t images,
                              std::int64_t pictures = INT64_MAX);
std::optional<Share> accuracy_of(const Matrix& scores, std::span<const int> labels,
                                 std::int64_t pictures = INT64_MAX);
/// Whether the second model is a gain over the first.
PairedOutcome outcome_of(const oracle::Flips& flips);

}  // namespace faultline
