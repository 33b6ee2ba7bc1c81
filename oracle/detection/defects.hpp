#pragma once

#include <vector>

#include "data/dataset.hpp"
#include "oracle/models/model.hpp"

namespace faultline::oracle {

inline constexpr const char* kClippedInput = "input range";
inline constexpr const char* kRandomNumbers = "random numbers";
inline constexpr const char* kBatches = "batches";

/// Tries each model on a few real images, for what its accuracy does not show: a clipped input,
/// random numbers, answers that depend on the batch, and a softmax that is applied twice.
void add_defects(std::vector<Model>& models, const data::Dataset& dataset);

}  // namespace faultline::oracle
