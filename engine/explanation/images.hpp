#pragma once

#include "core/random.hpp"
#include "data/results/weakness_images.hpp"
#include "oracle/models/inputs.hpp"

namespace faultline {

/// Up to `count` images to look for causes and cures on. They are of the training split, and none
/// confirmed a weakness. Every second has the edits of one of the `weaknesses`, if any. Where the
/// data has no other split, they are taken out of it, so that it can still judge a cure.
data::Images images_to_explain(oracle::Inputs& inputs,
                               const std::vector<data::WeaknessImages>& weaknesses,
                               std::size_t count, Random random, Monitor& monitor);

}  // namespace faultline
