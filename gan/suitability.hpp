#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/monitor.hpp"
#include "data/dataset.hpp"
#include "gan/generator_file.hpp"
#include "oracle/models/model.hpp"

/// Whether a generator file suits the data and the models that it is to be used with.
namespace faultline::gan {

/// Opens a file for use with this data, and converts one of an earlier release. Throws unless it
/// was trained on data like this.
GeneratorFile load_generator_for(const Path& path, const data::Dataset& dataset);

/// Faults that come only from shrinking the images must not pass for the models' own. True when
/// that alone costs a model over five points, so that its findings are unreliable.
[[nodiscard]] bool note_scaling(const data::Dataset& dataset,
                                const std::vector<oracle::Model>& models, data::ImageShape shape,
                                Monitor& monitor);

/// A referee that is no better than its generator takes smudges for real images. The tested models
/// give a second opinion: on good samples, one of them is about as accurate as on real images.
/// When none is, this gives a clause that says so. `best_accuracy` is the models' on real images.
std::optional<std::string> generator_weakness(const Generator& generator,
                                              const std::vector<oracle::Model>& models,
                                              double best_accuracy);

}  // namespace faultline::gan
