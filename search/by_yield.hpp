#pragma once

#include <memory>
#include <vector>

#include "search/evaluator.hpp"

namespace faultline::search {

/// Shares the queries among the methods, by the findings that each has lately made for a query.
/// None is starved, since a yield can recover. Ranks that agree go by the yields of them all.
std::unique_ptr<Method> shared_by_yield(std::vector<std::unique_ptr<Method>> methods);

}  // namespace faultline::search
