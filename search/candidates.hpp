#pragma once

#include <functional>

#include "search/evaluator.hpp"

/// Making candidates, and testing them in batches.
namespace faultline::search {

Candidates selected(const Candidates& candidates, std::span<const std::size_t> rows);
Candidates joined(std::span<const Candidates> parts);

/// These `rows` of the real images, each with its edits.
Candidates edited_candidates(const data::ImageSource& sources, std::span<const std::size_t> rows,
                             const std::vector<data::Edits>& edits);

/// The `usual` number, or more on a GPU, which needs many images at once.
std::size_t batches_per_round(std::size_t usual);

/// Examines `batches` batches on all cores, and commits them in order. `make(batch, size)` builds
/// one of up to `size` candidates; the budget may leave some out, or empty. Without
/// `keeps_findings`, only the models are asked.
std::vector<EvaluatedBatch> test_batches(
    Evaluator& evaluator, std::size_t batches, std::size_t size,
    const std::function<Candidates(std::size_t, std::size_t)>& make, bool keeps_findings = true);

}  // namespace faultline::search
