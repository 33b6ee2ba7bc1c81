#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/dataset.hpp"
#include "engine/inputs/inputs.hpp"
#include "engine/job.hpp"
#include "gan/generator.hpp"
#include "gan/generator_file.hpp"
#include "oracle/models/model.hpp"

/// Whether a generator file suits the data and the models that it is to be used with.
namespace faultline {

/// A clause that says why the file was not trained on data like this, if it was not.
std::optional<std::string> misfit_of(const gan::GeneratorFile& file, const data::Dataset& dataset);

/// Throws on such a misfit. Data without class names takes the file's, and an early file is
/// completed.
void match_to_data(gan::GeneratorFile& file, const Path& path, data::Dataset& dataset, Job& job);

/// Loads a file, and matches it to the data.
gan::GeneratorFile load_generator_for(const Path& path, data::Dataset& dataset, Job& job);

/// Faults that come only from shrinking the images must not pass for the models' own. True when
/// that alone costs a model over five points, so that its findings are unreliable.
[[nodiscard]] bool note_scaling(const Inputs& inputs, data::ImageShape shape, Job& job);

/// A referee that is no better than its generator takes smudges for real images. The tested models
/// give a second opinion: on good samples, one of them is about as accurate as on real images.
/// When none is, this gives a clause that says so. `best_accuracy` is the models' on real images.
std::optional<std::string> generator_weakness(const gan::Generator& generator,
                                              const std::vector<oracle::Model>& models,
                                              double best_accuracy);

}  // namespace faultline
