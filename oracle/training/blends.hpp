#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

#include "core/random.hpp"

namespace faultline::oracle {

struct SoftBatch {
  at::Tensor pixels;
  at::Tensor targets;  ///< [images, classes], of which each row adds up to 1.
};

/// The batch, with a `share` of its images made into what a person could not name: splices, fades
/// and overlays of two images, and fragments of one. Their targets are even over all classes.
SoftBatch with_blends(const at::Tensor& pixels, const std::vector<int>& labels, int class_count,
                      double share, Random& random);

}  // namespace faultline::oracle
