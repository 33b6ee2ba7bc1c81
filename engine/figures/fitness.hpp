#pragma once

#include <optional>
#include <string>

#include "engine/results.hpp"
#include "oracle/referee/referee.hpp"

/// Whether images are fit to test with.
namespace faultline {

/// Sets the shares of the set's labels, and of the `real` ones, that the referee's judge gives too.
void add_labels_kept(const oracle::Referee& referee, const data::ImageSet& set,
                     const data::ImageSet& real, ScoreResult& result);

/// Sets why each class is unfit, and the verdict. Edits of real images may be near copies of them.
void add_fitness(const std::string& subject, bool may_copy, ScoreResult& result);

}  // namespace faultline
