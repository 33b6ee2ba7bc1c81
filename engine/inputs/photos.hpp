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

/// Calls `use(row, image)` from several threads, on each picture as its file has it. It goes in a
/// random order, until `seconds` run out or a stop is asked for, and returns the rows that were
/// used, sorted.
std::vector<std::size_t> for_each_original(
    const data::ImageSet& set, const data::Dataset& dataset, std::optional<double> seconds,
    Job& job, const std::function<void(std::size_t, data::ImageView)>& use);

/// The side that a picture needs so that no model has to enlarge it.
int needed_side(const std::vector<oracle::Model>& models);

}  // namespace faultline
