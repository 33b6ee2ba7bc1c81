#pragma once

#include <span>
#include <vector>

#include "search/weaknesses/trials.hpp"

namespace faultline::search {

/// Features that need no network.
Matrix thumbnail_features(data::ImageView images);

/// For each of a few classes with losses among the `unedited` trials: the images that look like
/// those, if they are a clear minority of the class.
std::vector<Rule> look_alike_rules(const WeaknessSetup& setup, std::span<const Trial> unedited,
                                   Comparison comparison);

}  // namespace faultline::search
