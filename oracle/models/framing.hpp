#pragma once

#include <vector>

#include "data/dataset.hpp"
#include "oracle/models/model.hpp"

namespace faultline::oracle {

/// The size at which the data's images are edited for these models. Files are read as large as the
/// models need them. Larger pixels in memory are scaled down, where the models would see the same.
data::Framing framing_for(const data::Dataset& dataset, const std::vector<Model>& models);

}  // namespace faultline::oracle
