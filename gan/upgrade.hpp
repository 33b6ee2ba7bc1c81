#pragma once

#include "data/dataset.hpp"
#include "gan/generator_file.hpp"

/// Bringing a generator file of an early release up to date, from the data that it was trained on.
namespace faultline::gan {

/// Works out the thresholds that the file lacks, and which images its referee saw.
void complete(GeneratorFile& file, const data::Dataset& dataset);

/// Takes the training images out of the file's referee. No file is saved with them.
void forget_images(GeneratorFile& file, const data::Dataset& dataset);

}  // namespace faultline::gan
