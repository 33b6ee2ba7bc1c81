#pragma once

#include <span>

#include "apps/cli/console.hpp"
#include "data/matrix.hpp"

/// Accuracies with their intervals, for JSON and for tables.
namespace faultline::apps {

/// `right`, `images`, and the `accuracy` between `low` and `high`. Null without images.
/// Where near duplicates make fewer `pictures` than images, the interval is as wide as for those.
Json share_json(std::int64_t right, std::int64_t images, std::int64_t pictures = INT64_MAX);
Json accuracy_json(const Matrix& scores, std::span<const int> labels,
                   std::int64_t pictures = INT64_MAX);

/// Such as "97.4% (96.1 to 98.3)", or "-" for null.
std::string share_text(const Json& share);

}  // namespace faultline::apps
