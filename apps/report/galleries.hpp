#pragma once

#include <string>

#include "search/campaign.hpp"

namespace faultline::apps {

/// The findings by kind, each edit beside the image that it was made from, if `sources` are given.
std::string galleries(const data::Findings& findings, const data::ImageSet* sources);

/// A few of the images that each test turned away.
std::string dropped_gallery(const search::Campaign& campaign);

}  // namespace faultline::apps
