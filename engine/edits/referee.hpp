#pragma once

#include <memory>
#include <optional>

#include "engine/inputs/inputs.hpp"
#include "engine/inputs/referee_choice.hpp"
#include "oracle/referee/embedding_referee.hpp"

namespace faultline {

/// The network that `--backbone` names. Null for none, and when the default cannot be downloaded.
std::shared_ptr<const oracle::Backbone> open_backbone(const RefereeOptions& options, Job& job);

/// Fits a referee to the training split, for images of this shape: on the backbone or on a CNN of
/// our own, whichever is the more accurate. It warns of what makes that one less than trustworthy.
oracle::EmbeddingReferee fit_referee(const std::shared_ptr<const oracle::Backbone>& backbone,
                                     const Inputs& inputs, data::ImageShape shape,
                                     const SearchOptions& options, const RefereeChoice& choice,
                                     std::optional<double> seconds, Job& job);

RefereeInfo referee_info(const oracle::EmbeddingReferee& referee, const RefereeChoice& choice);

}  // namespace faultline
