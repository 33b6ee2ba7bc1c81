#pragma once

#include "apps/cli/arguments.hpp"
#include "apps/cli/console.hpp"
#include "oracle/detection/detect.hpp"

/// The options that several commands share, and what they stand for.
namespace faultline::apps {

Options data_options();

struct Inputs {
  data::Dataset dataset;
  std::vector<oracle::Model> models;
};

/// Loads `--data`, with `--split` and `--limit` applied, and the models, and shows their notes.
/// Preprocessing is worked out before images are left out, so it does not depend on those options.
Inputs load_inputs(const Arguments& arguments, Console& console,
                   const std::vector<oracle::Card>& cards = {},
                   oracle::Purpose purpose = oracle::Purpose::testing);

/// Loads further models for the data, and shows their notes.
std::vector<oracle::Model> open_models(const std::vector<oracle::Card>& cards,
                                       const data::Dataset& dataset, Console& console,
                                       oracle::Purpose purpose = oracle::Purpose::testing);

/// Further images for a command that has `--data` too.
data::Dataset load_set(const Path& path, const Arguments& arguments, Console& console);

/// The set, with its labels as classes of the `real` data: by name, or else by number. Throws when
/// it has no labels, or other classes. `path` is for the message.
data::ImageSet as_classes_of(data::ImageSet set, const std::vector<std::string>& class_names,
                             const data::Dataset& real, const Path& path);

inline constexpr int kAnyClass = -1;
/// The class of this name or number, or `kAnyClass` for "*". `place` is for the message.
int class_or_any(const std::string& word, const std::vector<std::string>& class_names,
                 const std::string& place);

/// A few thousand images of the measuring split, in the given shape.
data::ImageSet measuring_sample(const data::Dataset& dataset, data::ImageShape shape);

/// The model's graph for images of this shape. Throws when it is a black box; `need` says what
/// cannot be done then.
oracle::Graph require_graph(const oracle::Model& model, data::ImageShape shape,
                            const std::string& need);

std::vector<const oracle::Classifier*> classifiers_of(const std::vector<oracle::Model>& models);

/// The cards of the models that the operands name.
std::vector<oracle::Card> operand_cards(const Arguments& arguments, std::size_t first = 0);

Options output_options(const std::string& value, const std::string& help);
/// Throws unless `path` can be written, and is either new or replaced by `--force`.
void claim(const Path& path, const Arguments& arguments);
/// The claimed file that `-o` names. It must have one of the `extensions`.
Path output_file(const Arguments& arguments, const std::vector<std::string>& extensions);

std::uint64_t seed_of(const Arguments& arguments);

/// From `--steps`, `--epochs` and `--time`, for a classifier's training on so many images.
data::Budget fit_budget(const Arguments& arguments, std::size_t images, int batch,
                        double usual_epochs);

Option precision_option();
bool reduced_precision(const Arguments& arguments);

}  // namespace faultline::apps
