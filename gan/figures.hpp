#pragma once

#include <optional>

#include "data/results/figures.hpp"
#include "gan/generator_file.hpp"
#include "oracle/referee/cnn_referee.hpp"

namespace faultline::gan {

/// Nothing for a plain generator.
std::optional<TuningInfo> tuning_info(const GeneratorFile& file);
/// Nothing when only the referee was trained, or the training is unfinished.
std::optional<GeneratorQuality> quality_of(const GeneratorFile& file);

std::optional<Named<std::vector<float>>> history_of(const GeneratorFile& file);
EditorInfo editor_info(const TrainedEditor& trained);

/// Sets all that the file itself tells.
void describe(const GeneratorFile& file, GeneratorInfo& info);

}  // namespace faultline::gan
