#pragma once

#include <vector>

#include "search/weaknesses/weaknesses.hpp"

/// Weaknesses under learned edits. docs/learned.md gives the method.
namespace faultline::search {

struct LearnedWeaknesses : Outcomes {
  std::vector<MeasuredClaim> measured;  ///< Every claim, against either model.
  std::int64_t queries = 0;
};

/// The part of the 5% of false claims that is left to learned edits, when they are searched.
inline constexpr double kLearnedSignificance = 0.01;

/// Each model gets the same search of the editor's latent space, but for a conversion's reference
/// in a gate. After a stop, the result means nothing.
LearnedWeaknesses find_learned_weaknesses(Trials& trials, const gan::Editor& editor, bool evolves);

/// The weakness under named conditions that says as much as this learned one, if there is one.
MeasuredClaim* explanation_of(const MeasuredClaim& learned, std::span<MeasuredClaim> named);

}  // namespace faultline::search
