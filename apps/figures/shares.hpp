#pragma once

#include <span>

#include "apps/cli/console.hpp"
#include "data/matrix.hpp"

/// Accuracies with their intervals, for JSON and for tables.
namespace faultline::apps {

/// `right`, `images`, and the `accuracy` between `low` and `high`. Null without images.
Json share_json(std::int64_t right, std::int64_t images);
Json accuracy_json(const Matrix& scores, std::span<const int> labels);

/// Such as "97.4% (96.1 to 98.3)", or "-" for null.
std::string share_text(const Json& share);

}  // namespace faultline::apps
