#pragma once

#include <string>
#include <vector>

#include "data/image_source.hpp"
#include "engine/job.hpp"
#include "engine/options.hpp"
#include "gan/generator_file.hpp"
#include "oracle/detection/detect.hpp"
#include "oracle/models/classifier.hpp"
#include "oracle/models/framing.hpp"
#include "oracle/models/model.hpp"

/// The data and the models that a command is given.
namespace faultline {

struct Inputs {
  /// The size at which images are edited for the models.
  [[nodiscard]] data::Framing framing() const { return oracle::framing_for(dataset, models); }
  /// One of the data's sets at that size.
  [[nodiscard]] data::ImageSource source(const data::ImageSet& set) const {
    return {set, dataset, framing()};
  }

  data::Dataset dataset;
  std::vector<oracle::Model> models;
};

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

/// The split to measure on, or else to train on, of another labelled set, in the `framing` and the
/// classes of the data. `holds_findings` is set, if given.
data::ImageSet load_set_like(const Path& path, const data::Dataset& dataset,
                             const data::Framing& framing, bool to_measure,
                             const DataOptions& options, Job& job, bool* holds_findings = nullptr);

/// Opens a generator file that suits the data. Data without class names takes the file's.
gan::GeneratorFile open_generator(const Path& path, data::Dataset& dataset, Job& job);

/// The model's graph for images of this shape. Throws when it is a black box; `need` says what
/// cannot be done then.
oracle::Graph require_graph(const oracle::Model& model, data::ImageShape shape,
                            const std::string& need);

std::vector<const oracle::Classifier*> classifiers_of(const std::vector<oracle::Model>& models);

}  // namespace faultline
