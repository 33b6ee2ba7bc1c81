#pragma once

#include <string>
#include <vector>

#include "engine/job.hpp"
#include "engine/options.hpp"
#include "gan/generator_file.hpp"
#include "oracle/detection/detect.hpp"
#include "oracle/models/inputs.hpp"

/// Opens the data and the models that a command is given.
namespace faultline {

using oracle::Inputs;

/// Loads the data, with its split and limit applied, and the models, and passes their notes on.
/// Preprocessing is worked out before images are left out, so a small limit does not spoil it.
Inputs load_inputs(const DataOptions& options, Job& job,
                   const std::vector<oracle::Card>& cards = {},
                   oracle::Purpose purpose = oracle::Purpose::testing);

/// Likewise, but photographs in files are only listed, for an `ImageSource` to read.
Inputs list_inputs(const DataOptions& options, Job& job,
                   const std::vector<oracle::Card>& cards = {},
                   oracle::Purpose purpose = oracle::Purpose::testing);

/// Likewise for a job that needs no labels, so a test split without any is the one to be used.
/// For models, photographs are only listed. No picture may be damaged, since each is to have its
/// row.
Inputs load_images_to_label(const DataOptions& options, Job& job,
                            const std::vector<oracle::Card>& cards = {});

/// Loads further models for the data, and passes their notes on.
std::vector<oracle::Model> open_models(const std::vector<oracle::Card>& cards,
                                       const data::Dataset& dataset, Job& job,
                                       oracle::Purpose purpose = oracle::Purpose::testing);

/// Further images, whose pixels are read as the data's are.
data::Dataset load_set(const Path& path, const DataOptions& options, Job& job,
                       bool needs_labels = true);

/// Likewise with every split, labelled or not. Photographs are only listed.
data::Dataset list_unlabelled(const Path& path, const DataOptions& options, Job& job);
/// The split to measure on, or else to train on, of another labelled set, in the `framing` and the
/// classes of the data. `holds_findings` is set, if given.
data::ImageSet load_set_like(const Path& path, const data::Dataset& dataset,
                             const data::Framing& framing, bool to_measure,
                             const DataOptions& options, Job& job, bool* holds_findings = nullptr);

/// Opens a generator file that suits the data. Data without class names takes the file's.
gan::GeneratorFile open_generator(const Path& path, data::Dataset& dataset, Job& job);

}  // namespace faultline
