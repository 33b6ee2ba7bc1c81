#pragma once

#include "data/results/results.hpp"
#include "engine/inputs/inputs.hpp"
#include "engine/job.hpp"
#include "engine/select/conditions.hpp"
#include "gan/generator_file.hpp"

namespace faultline {

/// Measures and ranks the models: all of the result but the selector and the words. The generator
/// `file` may be null.
SelectResult rank_models(const Inputs& inputs, const Conditions& conditions,
                         const gan::GeneratorFile* file, const SelectOptions& options, Job& job);

}  // namespace faultline
