#pragma once

#include <cstdint>
#include <vector>

#include "search/methods.hpp"
#include "search/weaknesses/claim.hpp"

namespace faultline::search {

/// The rows of some findings that show a confirmed claim of the `searched` images. Where the search
/// for findings has made none, it adds some from the setup's images, if the referee accepts them.
std::vector<std::int64_t> examples_of(const MeasuredClaim& claim, const data::ImageSource& searched,
                                      const MethodSetup& setup, Evaluator& evaluator);

}  // namespace faultline::search
