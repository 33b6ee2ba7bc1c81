#pragma once

#include <string>

#include "search/campaign.hpp"

namespace faultline::apps {

/// The findings by kind, each beside the nearest of the `real` images.
std::string galleries(const search::Campaign& campaign, const data::ImageSet& real);

/// A few of the images that each test turned away.
std::string dropped_gallery(const search::Campaign& campaign);

}  // namespace faultline::apps
