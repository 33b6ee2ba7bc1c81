#pragma once

#include "apps/options/resume.hpp"
#include "gan/training.hpp"
#include "gan/tuning.hpp"
#include "oracle/models/model.hpp"

/// What `train` shares with the commands that train a generator when they are given none.
namespace faultline::apps {

/// The picture of samples that is kept beside a generator file.
Path grid_path(const Path& generator);
void save_grid(const gan::Generator& generator, const Path& path, std::uint64_t seed);

void save_with_grid(const gan::GeneratorFile& file, const Path& path, std::uint64_t seed);
/// Claims a generator file, its grid and its journals.
void claim_generator(const Path& path, const Arguments& arguments);

/// Trains, and keeps `path` and its grid up to date from the first checkpoint on. When resuming, a
/// finished file is only loaded.
gan::GeneratorFile train_and_save(const data::Dataset& dataset, gan::TrainOptions options,
                                  const Path& path, const Resuming& resuming, Console& console);

/// What to tune for with these models, from those that give gradients; nothing when none does.
std::optional<gan::Targets> targets_of(const std::vector<oracle::Model>& models,
                                       data::ImageShape shape);
/// Likewise, but throws when none does.
gan::Targets require_targets(const std::vector<oracle::Model>& models, data::ImageShape shape);
/// What is about to be done, for the user.
std::string tuning_sentence(const gan::Targets& targets);

/// Tunes the file's generator, and keeps `path` and its grid up to date likewise. `real` are the
/// training images at the generator's size.
void tune_and_save(gan::GeneratorFile& file, const data::ImageSet& real,
                   const gan::Targets& targets, gan::TuneOptions options, const Path& path,
                   const Resuming& resuming, Console& console);

}  // namespace faultline::apps
