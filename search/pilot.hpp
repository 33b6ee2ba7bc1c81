#pragma once

#include "search/methods.hpp"

namespace faultline::search {

/// Tuning speeds up only the latent populations, and about doubles their yield. This tries both
/// sorts for so many `seconds` each, on campaigns like `blank(budget)`, and says whether that would
/// put the latent ones ahead.
bool would_tuning_pay(MethodSetup setup, const std::function<Campaign(data::Budget)>& blank,
                      double seconds);

}  // namespace faultline::search
