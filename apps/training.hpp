#pragma once

#include "apps/arguments.hpp"
#include "apps/console.hpp"
#include "gan/training.hpp"

/// What `train` shares with the commands that train a generator when they are given none.
namespace faultline::apps {

/// All but the budget.
Options training_options();
gan::TrainOptions read_training_options(const Arguments& arguments);

/// The picture of samples that is kept beside a generator file.
Path grid_path(const Path& generator);

/// Trains, and keeps `path` and its grid up to date from the first checkpoint on.
gan::GeneratorFile train_and_save(const data::Dataset& dataset, const gan::TrainOptions& options,
                                  const Path& path, Console& console);

Json referee_json(const oracle::Referee& referee);
Json quality_json(const gan::GeneratorFile& file);

}  // namespace faultline::apps
