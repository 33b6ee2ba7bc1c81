#pragma once

#include "apps/arguments.hpp"
#include "apps/console.hpp"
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

/// Further images for a command that has `--data` too: the measuring split of a file or folder.
data::ImageSet load_set(const Path& path, const Arguments& arguments, Console& console);

/// The model's graph for images of this shape. Throws when it is a black box; `need` says what
/// cannot be done then.
oracle::Graph require_graph(const oracle::Model& model, data::ImageShape shape,
                            const std::string& need);

/// The cards of the models that the operands name.
std::vector<oracle::Card> operand_cards(const Arguments& arguments);

Options output_options(const std::string& value, const std::string& help);
/// Throws unless `path` can be written, and is either new or replaced by `--force`.
void claim(const Path& path, const Arguments& arguments);
/// The claimed file that `-o` names. It must have one of the `extensions`.
Path output_file(const Arguments& arguments, const std::vector<std::string>& extensions);

std::uint64_t seed_of(const Arguments& arguments);

Option precision_option();
bool reduced_precision(const Arguments& arguments);

}  // namespace faultline::apps
