#pragma once

#include <optional>

#include "engine/figures.hpp"
#include "gan/generator_file.hpp"
#include "oracle/referee/referee.hpp"

namespace faultline {

/// Nothing for a plain generator.
std::optional<TuningInfo> tuning_info(const gan::GeneratorFile& file);
RefereeInfo referee_info(const oracle::Referee& referee);
/// Nothing when only the referee was trained, or the training is unfinished.
std::optional<GeneratorQuality> quality_of(const gan::GeneratorFile& file);

std::optional<Named<std::vector<float>>> history_of(const gan::GeneratorFile& file);
EditorInfo editor_info(const gan::TrainedEditor& trained);

}  // namespace faultline
