#pragma once

#include <functional>

#include "gan/generator.hpp"
#include "search/evaluator.hpp"

/// Making candidates, and testing them in batches.
namespace faultline::search {

Candidates selected(const Candidates& candidates, std::span<const std::size_t> rows);
Candidates joined(std::span<const Candidates> parts);

/// The generator's images for these latent vectors and classes, each in its pose, if any.
Candidates generate_candidates(const gan::Generator& generator, const Matrix& latents,
                               std::span<const int> classes,
                               std::span<const data::Pose> poses = {});

/// Plain samples of random classes. `adjust` may change their latent vectors first.
Candidates sample_candidates(const gan::Generator& generator, std::size_t count, Random& random,
                             const std::function<void(Matrix&)>& adjust = {});

/// These `rows` of the real images, each with its edits.
Candidates edited_candidates(const data::ImageSet& sources, std::span<const std::size_t> rows,
                             const std::vector<data::Edits>& edits);

/// The `usual` number, or more on a GPU, which needs many images at once.
std::size_t batches_per_round(std::size_t usual);

/// Examines `batches` batches on all cores, and commits them in order. `make(batch, size)` builds
/// one of up to `size` candidates; the budget may leave some out, or empty.
std::vector<EvaluatedBatch> test_batches(
    Evaluator& evaluator, std::size_t batches, std::size_t size,
    const std::function<Candidates(std::size_t, std::size_t)>& make);

}  // namespace faultline::search
