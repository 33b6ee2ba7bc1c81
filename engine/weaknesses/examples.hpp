#pragma once

#include "data/results/findings.hpp"
#include "engine/weaknesses/find.hpp"
#include "search/evaluator.hpp"

/// The rows of findings.h5 that show each weakness.
namespace faultline {

/// For a search. Findings may be trained on, so they are made from these `rows` of the `training`
/// images, and never from the held-out ones.
void add_examples(const data::ImageSet& training, std::span<const std::size_t> rows,
                  const Random& random, search::Evaluator& evaluator, FoundWeaknesses& found,
                  const std::function<bool()>& must_stop = {});

}  // namespace faultline
