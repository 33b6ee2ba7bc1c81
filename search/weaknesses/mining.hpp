#pragma once

#include <functional>
#include <span>
#include <vector>

#include "search/weaknesses/trials.hpp"

namespace faultline::search {

/// Every rule, of one class or of all, that some of the `seen` trials fit, and whose trials have a
/// positive sum of `loss`. Those that are least likely to be chance come first; at most `count`.
std::vector<Rule> mine_rules(const WeaknessSetup& setup, std::span<const Trial* const> seen,
                             const std::function<double(const Trial&)>& loss, std::size_t count);

/// For each of a few classes with losses among the `unedited` trials: the images that look like
/// those, if they are a clear minority of the class.
std::vector<Rule> look_alike_rules(const WeaknessSetup& setup, std::span<const Trial> unedited,
                                   Comparison comparison);

}  // namespace faultline::search
