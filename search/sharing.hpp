#pragma once

#include "search/methods.hpp"

namespace faultline::search {

/// The entry's method, beside the setup's learned edits, with their work shared among any ranks.
///
/// Each rank has its own random choices and seeds, and searches alone for some queries. Then they
/// exchange findings, so that each evaluator holds those of all, and steers clear of them.
std::unique_ptr<Method> make_method(const MethodEntry& entry, MethodSetup setup);

}  // namespace faultline::search
