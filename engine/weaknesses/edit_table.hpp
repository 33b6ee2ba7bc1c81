#pragma once

#include "data/results/weaknesses.hpp"
#include "search/weaknesses/weaknesses.hpp"

namespace faultline {

/// Sets the table of class by edit, and the drops that it rules out.
void add_edit_table(const search::Weaknesses& searched, const search::WeaknessSetup& setup,
                    WeaknessSearch& tried);

}  // namespace faultline
