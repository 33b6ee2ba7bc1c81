#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "data/dataset.hpp"
#include "engine/job.hpp"
#include "engine/runs/outputs.hpp"
#include "engine/runs/resume.hpp"
#include "gan/generator.hpp"
#include "gan/generator_file.hpp"
#include "gan/training.hpp"
#include "gan/tuning.hpp"
#include "oracle/models/model.hpp"

/// What `train` shares with the commands that train a generator when they are given none.
namespace faultline {

/// The picture of samples that is kept beside a generator file.
Path grid_path(const Path& generator);
void save_grid(const gan::Generator& generator, const Path& path, std::uint64_t seed);

void save_with_grid(const gan::GeneratorFile& file, const Path& path, std::uint64_t seed);
/// Claims a generator file, its grid and its journals.
void claim_generator(const Path& path, const Outputs& outputs);

/// Trains, and keeps `path` and its grid up to date from the first checkpoint on. When resuming, a
/// finished file is only loaded, unless `train` asks for more steps than it has. A `start` is
/// trained further.
gan::GeneratorFile train_and_save(const data::Dataset& dataset, gan::TrainOptions options,
                                  const Path& path, const Resuming& resuming, Job& job,
                                  std::optional<gan::GeneratorFile> start = {});

/// What to tune for with these models, from those that give gradients; nothing when none does.
std::optional<gan::TargetModels> targets_of(const std::vector<oracle::Model>& models,
                                            data::ImageShape shape);
/// Likewise, but throws when none does.
gan::TargetModels require_targets(const std::vector<oracle::Model>& models, data::ImageShape shape);
/// What is about to be done, for the user.
std::string tuning_sentence(const gan::TargetModels& targets);

/// Tunes the file's generator, and keeps `path` and its grid up to date likewise. `real` are the
/// training images at the generator's size.
void tune_and_save(gan::GeneratorFile& file, const data::ImageSet& real,
                   const gan::TargetModels& targets, gan::TuneOptions options, const Path& path,
                   const Resuming& resuming, Job& job);

}  // namespace faultline
