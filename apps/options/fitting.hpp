#pragma once

#include "apps/options/inputs.hpp"
#include "oracle/training/fit.hpp"

/// What the commands that train a classifier share.
namespace faultline::apps {

/// From `--steps`, `--epochs` and `--time`, for a classifier's training on so many images.
data::Budget fit_budget(const Arguments& arguments, std::size_t images, int batch,
                        double usual_epochs);

Option precision_option();
bool reduced_precision(const Arguments& arguments);

/// `--batch`, `--learning-rate`, `--augment`, `--unfreeze` and `--precision`.
Options fit_options(const std::string& usual_rate);
oracle::FitOptions read_fit_options(const Arguments& arguments, double usual_rate);

/// The model's graph, with the layers that its author froze held still unless `--unfreeze` is
/// given.
oracle::Graph graph_to_train(const oracle::Model& model, data::ImageShape shape,
                             const Arguments& arguments, Console& console);

/// Writes a classifier, and reads it back as other commands will see it.
oracle::Model saved_model(const oracle::Graph& graph, const Path& path,
                          const data::Dataset& dataset);

}  // namespace faultline::apps
