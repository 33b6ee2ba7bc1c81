#pragma once

#include <optional>

#include "data/results/figures.hpp"
#include "gan/generator_file.hpp"
#include "oracle/referee/cnn_referee.hpp"

namespace faultline {

/// Nothing for a plain generator.
std::optional<TuningInfo> tuning_info(const gan::GeneratorFile& file);
RefereeInfo referee_info(const oracle::CnnReferee& referee);
/// Nothing when only the referee was trained, or the training is unfinished.
std::optional<GeneratorQuality> quality_of(const gan::GeneratorFile& file);

std::optional<Named<std::vector<float>>> history_of(const gan::GeneratorFile& file);
EditorInfo editor_info(const gan::TrainedEditor& trained);

}  // namespace faultline
