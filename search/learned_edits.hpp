#pragma once

#include <memory>
#include <span>

#include "search/evaluator.hpp"
#include "search/weaknesses/rule.hpp"

namespace faultline::search {

/// The method, beside one that tries the learned edits of the `rules` on these `rows` of the
/// `sources`; or the method alone, without rules. Keeps a reference to the sources.
std::unique_ptr<Method> with_learned_edits(std::unique_ptr<Method> method,
                                           std::span<const Rule> rules,
                                           const data::ImageSet& sources,
                                           std::span<const std::size_t> rows, const Random& random);

}  // namespace faultline::search
