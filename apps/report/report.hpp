#pragma once

#include <string>

#include "apps/cli/console.hpp"
#include "search/campaign.hpp"

/// What a run of `diff` or `fuzz` found, for people. `summary` is the run's summary.json.
namespace faultline::apps {

/// One or two plain sentences.
std::string verdict_of(const Json& summary);

/// For the terminal.
std::string report_text(const Json& summary, const Path& page);

/// One HTML file that opens offline. `sources` are the training images, at the findings' size,
/// where the user asked to see them.
std::string report_page(const Json& summary, const search::Campaign& campaign,
                        const data::ImageSet* sources);

/// From a summary's `review`.
std::string review_sentence(const Json& review);
/// The report with the summary's verdict and review, in place of older ones.
std::string with_review(std::string page, const Json& summary);

}  // namespace faultline::apps
