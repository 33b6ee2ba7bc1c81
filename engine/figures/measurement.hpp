#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "data/duplicates.hpp"
#include "data/journal.hpp"
#include "data/results/results.hpp"
#include "engine/figures/scores.hpp"
#include "engine/inputs/inputs.hpp"
#include "engine/job.hpp"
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

struct Answers {
  std::vector<Matrix> log_probabilities;  ///< For each model.
  std::vector<int> labels;
  data::DuplicateGroups groups;
  std::vector<std::size_t> rows;  ///< Of the set, for each answer.
};
/// With those warnings. Each model gets each picture of the `dataset`'s set as its file has it.
/// Where photographs take longer than `seconds`, a random part of them is used. Those that the
/// `journal` knows have only their two best scores.
Answers answers_on(const std::vector<oracle::Model>& models, const data::ImageSet& set,
                   const data::Dataset& dataset, Job& job, std::optional<double> seconds = {},
                   const data::Journal& journal = {});

/// Adds the models' `answers` on the measuring split to their `description`.
Measurement measurement_of(Measurement description, const Answers& answers);

/// Nothing without images. Where near duplicates make fewer `pictures` than images, the interval is
/// as wide as for those.
std::optional<Share> share_of(std::int64_t right, std::int64_t images,
                              std::int64_t pictures = INT64_MAX);
std::optional<Share> accuracy_of(const Matrix& scores, std::span<const int> labels,
                                 std::int64_t pictures = INT64_MAX);
/// Whether the second model is a gain over the first.
PairedOutcome outcome_of(const oracle::Flips& flips);

}  // namespace faultline
