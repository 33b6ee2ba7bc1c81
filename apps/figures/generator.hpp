#pragma once

#include "apps/cli/console.hpp"
#include "gan/generator_file.hpp"

namespace faultline::apps {

/// Null for a plain generator.
Json tuning_json(const gan::GeneratorFile& file);
Json referee_json(const oracle::Referee& referee);
Json quality_json(const gan::GeneratorFile& file);

}  // namespace faultline::apps
