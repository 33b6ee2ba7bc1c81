#pragma once

#include "apps/cli/console.hpp"
#include "data/dataset.hpp"
#include "oracle/models/model.hpp"

namespace faultline::apps {

/// A model's files with their hashes, and how it is fed and read.
Json model_json(const oracle::Model& model);

/// `data` and `models`, without running anything.
Json inputs_json(const std::vector<oracle::Model>& models, const data::Dataset& dataset);

/// Warns of the answers that are NaN, or outputs that are no class.
void warn_of_missing_answers(const oracle::Model& model, const Matrix& answers, Console& console);

/// Runs the models on `images` of the measuring split. Gives `data`, `models` with each one's
/// `accuracy`, and `flips` for each pair.
Json measure(const std::vector<oracle::Model>& models, const data::Dataset& dataset,
             const data::ImageSet& images, Console& console);

/// A sentence on near duplicates and one on ties, each after a space, where there are any.
std::string duplicates_and_ties(int images, int pictures, int ties);

/// A plain sentence on one entry of a measurement's `flips`.
std::string flips_sentence(const Json& measurement, const Json& flips);

}  // namespace faultline::apps
