#pragma once

#include "apps/cli/arguments.hpp"
#include "apps/cli/console.hpp"
#include "oracle/detection/detect.hpp"

/// The data and the models that a command is given.
namespace faultline::apps {

Options data_options();

struct Inputs {
  data::Dataset dataset;
  std::vector<oracle::Model> models;
};

/// Loads `--data`, with `--split` and `--limit` applied, and the models, and shows their notes.
/// Preprocessing is worked out before images are left out, so a small limit does not spoil it.
Inputs load_inputs(const Arguments& arguments, Console& console,
                   const std::vector<oracle::Card>& cards = {},
                   oracle::Purpose purpose = oracle::Purpose::testing);

/// Likewise for a job that needs no labels, so a test split without any is the one to be used.
Inputs load_images_to_label(const Arguments& arguments, Console& console,
                            const std::vector<oracle::Card>& cards = {});

/// Loads further models for the data, and shows their notes.
std::vector<oracle::Model> open_models(const std::vector<oracle::Card>& cards,
                                       const data::Dataset& dataset, Console& console,
                                       oracle::Purpose purpose = oracle::Purpose::testing);

/// Further images for a command that has `--data` too.
data::Dataset load_set(const Path& path, const Arguments& arguments, Console& console,
                       bool needs_labels = true);

/// A few thousand images of the measuring split, in the given shape.
data::ImageSet measuring_sample(const data::Dataset& dataset, data::ImageShape shape);

/// The model's graph for images of this shape. Throws when it is a black box; `need` says what
/// cannot be done then.
oracle::Graph require_graph(const oracle::Model& model, data::ImageShape shape,
                            const std::string& need);

std::vector<const oracle::Classifier*> classifiers_of(const std::vector<oracle::Model>& models);

/// The cards of the models that the operands name.
std::vector<oracle::Card> operand_cards(const Arguments& arguments, std::size_t first = 0);

std::uint64_t seed_of(const Arguments& arguments);

}  // namespace faultline::apps
