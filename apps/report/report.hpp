#pragma once

#include <string>

#include "apps/cli/console.hpp"
#include "search/campaign.hpp"

/// What a run of `diff` or `fuzz` found, for people. `summary` is the run's summary.json.
namespace faultline::apps {

/// One or two plain sentences.
std::string verdict_of(const Json& summary);

/// For the terminal.
std::string report_text(const Json& summary);

/// One HTML file that opens offline. `real` are the training images, at the findings' size.
std::string report_page(const Json& summary, const search::Campaign& campaign,
                        const data::ImageSet& real);

/// From a summary's `review`.
std::string review_sentence(const Json& review);
/// The report with that sentence in its verdict, in place of an older one.
std::string with_review(std::string page, const Json& review);

}  // namespace faultline::apps
