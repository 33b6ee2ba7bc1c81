#pragma once

#include <vector>

#include "search/weaknesses/proposer.hpp"
#include "search/weaknesses/trials.hpp"

namespace faultline::search {

/// Makes claims against one model under an editor's edits, in about so many `queries`: one of all
/// classes, and up to two of one class.
///
/// Each kind of field has a population of latent vectors for each class, and one for all. They
/// race, and the worse two thirds drop out in each round. NSGA-II breeds them, if it `evolves`.
std::vector<Claim> race_latents(Trials& trials, const gan::Editor& editor, Comparison comparison,
                                std::int64_t queries, bool evolves, Random random);

}  // namespace faultline::search
