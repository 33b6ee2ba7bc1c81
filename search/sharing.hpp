#pragma once

#include "search/methods.hpp"

namespace faultline::search {

/// The method, with its work shared among the ranks; or simply the method, for one rank.
///
/// Each rank has its own random choices and seeds, and searches alone for some queries. Then they
/// exchange findings, so that each evaluator holds those of all, and steers clear of them.
std::unique_ptr<Method> make_shared_out(const MethodEntry& entry, MethodSetup setup);

}  // namespace faultline::search
