#pragma once

#include "data/results/weaknesses.hpp"
#include "search/weaknesses/weaknesses.hpp"

namespace faultline::search {

/// Sets the table of class by edit, and the drops that it rules out.
void add_edit_table(const Weaknesses& searched, const WeaknessSetup& setup, WeaknessSearch& tried);

}  // namespace faultline::search
