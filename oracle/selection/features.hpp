#pragma once

#include "core/matrix.hpp"
#include "data/images.hpp"

/// What a selector's forest sees. Saved selectors depend on these, so they never change.
namespace faultline::oracle {

/// The image at up to 8 by 8 pixels, and a histogram of its edges' directions in each of 5 by 5
/// cells.
Matrix image_features(data::ImageView images);

/// From each model's log-probabilities: those, its answer and its margin, and the differences
/// between the margins of neighbouring models.
Matrix output_features(const std::vector<Matrix>& answers);

}  // namespace faultline::oracle
