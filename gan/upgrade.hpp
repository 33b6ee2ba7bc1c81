#pragma once

#include "data/dataset.hpp"
#include "gan/generator_file.hpp"

/// The only code that knows what the generator files of earlier releases lack.
namespace faultline::gan {

/// Whether its referee holds coarse copies of single training images.
bool holds_training_images(const Path& path);

/// Converts a `file` that was loaded from `path`, with the data that it was trained on. It then
/// has all its thresholds, and holds no training image.
void upgrade(GeneratorFile& file, const Path& path, const data::Dataset& dataset);

}  // namespace faultline::gan
