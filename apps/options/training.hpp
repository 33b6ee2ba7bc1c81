#pragma once

#include "apps/cli/arguments.hpp"
#include "gan/training.hpp"
#include "gan/tuning.hpp"

namespace faultline::apps {

/// All but their budgets.
Options training_options();
Options tuning_options();
gan::TrainOptions read_training_options(const Arguments& arguments);
gan::TuneOptions read_tuning_options(const Arguments& arguments);

}  // namespace faultline::apps
