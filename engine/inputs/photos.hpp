#pragma once

#include <functional>
#include <optional>

#include "engine/inputs/inputs.hpp"

/// Reading photographs as they are needed.
namespace faultline {

/// Up to `count` of the set's images in the framing's shape, with the classes in turn. Where
/// `seconds` run out there are fewer, but always the same ones first.
data::ImageSet framed_sample(const data::ImageSet& set, const data::Dataset& dataset,
                             const data::Framing& framing, std::size_t count,
                             std::optional<double> seconds, Job& job);

/// Where the measuring split is only listed, puts a sample in its place, as large as the models
/// need it.
void decode_sample(Inputs& inputs, std::optional<double> seconds, Job& job);

/// So many images of this shape may be held for training.
std::size_t most_training_images(data::ImageShape shape);
/// Where the data is only listed, reads as much of every split as may be held: in the `given`
/// framing, or else as large as the models need it.
void decode_for_training(Inputs& inputs, std::optional<data::Framing> given, Job& job);

/// The split to measure on, or else to train on, of another labelled set, in the shape and the
/// classes of the data. `holds_findings` is set, if given.
data::ImageSet load_set_like(const Path& path, const data::Dataset& dataset, bool to_measure,
                             const DataOptions& options, Job& job, bool* holds_findings = nullptr);

/// Calls `use(row, image)` from several threads, on each picture as its file has it. It goes in a
/// random order, until `seconds` run out or a stop is asked for, and returns the rows that were
/// used, sorted.
std::vector<std::size_t> for_each_original(
    const data::ImageSet& set, const data::Dataset& dataset, std::optional<double> seconds,
    Job& job, const std::function<void(std::size_t, data::ImageView)>& use);

/// Up to `count` of the measuring split, at most 256 pixels a side, for a job that has no model.
data::ImageSet sources_to_edit(const data::Dataset& dataset, std::size_t count, Job& job);

}  // namespace faultline
