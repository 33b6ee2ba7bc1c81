#pragma once

#include <memory>
#include <optional>

#include "engine/inputs/inputs.hpp"
#include "engine/inputs/referee_choice.hpp"
#include "oracle/referee/embedding_referee.hpp"

namespace faultline {

/// The network that `--backbone` names. Null for none, and when the default cannot be downloaded.
std::shared_ptr<const oracle::Backbone> open_backbone(const RefereeOptions& options, Job& job);

/// A referee passes edits of its own images too easily. So where no other split can teach it, it
/// learns from one half of the measuring split, and the other half is edited.
struct RefereeSplit {
  /// Rows keep their sides when more of the split is read, so a search can be resumed.
  static std::optional<RefereeSplit> of(const data::Dataset& dataset);

  data::ImageSet for_referee;
  /// Absent where most classes have too few pictures. The referee is then calibrated on edits of
  /// its own, and all are edited.
  std::optional<data::ImageSet> to_edit;
};

/// Fits a referee to these `images` of the data, for images of this shape: on the backbone or on a
/// CNN of our own, whichever is the more accurate.
oracle::EmbeddingReferee fit_referee(const std::shared_ptr<const oracle::Backbone>& backbone,
                                     const data::ImageSet& images, const data::Dataset& dataset,
                                     data::ImageShape shape, const SearchOptions& options,
                                     const RefereeChoice& choice, std::optional<double> seconds,
                                     Job& job);

/// Whether its findings on these models can be trusted. If not, a warning says why.
bool is_reliable_for(const oracle::EmbeddingReferee& referee,
                     const std::vector<oracle::Model>& models, const SearchOptions& options,
                     Job& job);

RefereeInfo referee_info(const oracle::EmbeddingReferee& referee, const RefereeChoice& choice);

}  // namespace faultline
