#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "data/results/figures.hpp"
#include "oracle/criteria/criterion.hpp"

namespace faultline::oracle {

/// Nothing without images. Where near duplicates make fewer `pictures` than images, the interval is
/// as wide as for those.
std::optional<Share> share_of(std::int64_t right, std::int64_t images,
                              std::int64_t pictures = INT64_MAX);
std::optional<Share> accuracy_of(std::span<const Answer> answers,
                                 std::int64_t pictures = INT64_MAX);
/// By the top class of scores that are no single model's.
std::optional<Share> accuracy_of(const Matrix& scores, std::span<const int> labels,
                                 std::int64_t pictures = INT64_MAX);

}  // namespace faultline::oracle
