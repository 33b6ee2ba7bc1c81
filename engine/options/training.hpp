#pragma once

#include <cstdint>
#include <string>

#include "engine/options.hpp"
#include "gan/editor_training.hpp"
#include "gan/training.hpp"
#include "gan/tuning.hpp"

namespace faultline {

gan::TrainOptions gan_training(const TrainingOptions& training, const OutputOptions& output,
                               std::int64_t seed);
gan::EditorOptions gan_editing(const TrainingOptions& training, std::int64_t seed);
gan::TuneOptions gan_tuning(const TuningOptions& tuning, const TrainingOptions& training,
                            const OutputOptions& output, std::int64_t seed);

bool reduced_precision(const std::string& precision);

}  // namespace faultline
