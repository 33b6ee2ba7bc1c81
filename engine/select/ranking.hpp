#pragma once

#include "core/random.hpp"
#include "engine/inputs/inputs.hpp"
#include "engine/job.hpp"
#include "engine/results.hpp"
#include "gan/generator_file.hpp"

namespace faultline {

/// Ranks the models on real images, and on sets that were made without asking any of them. Gives
/// `sets`, `ranking` and each model's `weaknesses`. The generator `file` may be null.
SelectResult rank_models(const Inputs& inputs, const gan::GeneratorFile* file, std::size_t samples,
                         const Random& random, Job& job);

}  // namespace faultline
