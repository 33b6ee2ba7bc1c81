#pragma once

#include <array>
#include <memory>
#include <optional>

#include "oracle/models/model.hpp"
#include "oracle/referee/cnn_training.hpp"
#include "oracle/referee/embedding_referee.hpp"

namespace faultline::oracle {

struct EmbeddingOptions {
  int class_count = 0;
  float strictness = 0;
  std::shared_ptr<const Classifier> labeller;
  RefereeOptions cnn;  ///< For the network that stands in for a backbone. Its budget is not used.
  std::uint64_t seed = 0;
  std::optional<double> seconds;
};

/// The most real images that such a referee learns from, for so many classes.
std::size_t most_referee_images(std::size_t classes);

/// A referee passes edits of its own images too easily. So where it must learn from the images that
/// are searched, it gets the first of these halves of the `rows`, and the search the second. Both
/// are all the rows where most classes have too few pictures.
std::array<data::Rows, 2> halves_of(const data::ImageSource& real, const data::Rows& rows);

/// Fits a referee to the first of these `rows`: on the backbone, or on a small CNN that is trained
/// now, whichever is the more accurate. The backbone may be null.
EmbeddingReferee train_embedding_referee(const std::shared_ptr<const Backbone>& backbone,
                                         const data::ImageSource& real, const data::Rows& rows,
                                         const EmbeddingOptions& options, Monitor& monitor);

/// Whether the model has the backbone's weights, or its `model_type`, where that is known.
bool shares_backbone(const Model& model, const Backbone& backbone, const std::string& type);

}  // namespace faultline::oracle
