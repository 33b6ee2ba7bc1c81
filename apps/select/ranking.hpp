#pragma once

#include "apps/options/inputs.hpp"
#include "gan/generator_file.hpp"

namespace faultline::apps {

/// Ranks the models on real images, and on sets that were made without asking any of them. Gives
/// `sets`, `ranking` and each model's `weaknesses`. The generator `file` may be null.
Json rank_models(const Inputs& inputs, const gan::GeneratorFile* file, std::size_t samples,
                 const data::Random& random, Console& console);

}  // namespace faultline::apps
