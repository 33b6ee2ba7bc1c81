#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/matrix.hpp"
#include "core/random.hpp"
#include "data/duplicates.hpp"
#include "data/images.hpp"
#include "data/results/findings.hpp"
#include "data/results/results.hpp"
#include "oracle/graph/graph.hpp"
#include "oracle/models/model.hpp"
#include "oracle/scores/flips.hpp"
#include "oracle/scores/set_scores.hpp"
#include "search/measurement.hpp"

namespace faultline::repair {

/// Measures versions of a model, beside the original, on images that none was retrained on.
class Examiner {
 public:
  /// `real` are the measuring images as they are held, and the `dataset` is the whole. Keeps
  /// references to the data and the monitor.
  Examiner(const oracle::Model& original, const data::Dataset& dataset, data::ImageSet real,
           data::ImageSet held_out, float epsilon, const Random& random, Monitor& monitor);

  /// The attacks are made on this model. Nothing after a stop.
  [[nodiscard]] std::optional<VersionFigures> examine(const oracle::Model& model) const;
  /// How two versions differ on the real images. Nothing after a stop.
  [[nodiscard]] std::optional<PairedOutcome> compare(const oracle::Model& first,
                                                     const oracle::Model& second) const;
  /// The greatest difference between the probabilities of a graph and of its saved file.
  [[nodiscard]] float difference(const oracle::Graph& graph, const oracle::Model& saved) const;

 private:
  /// On all the measuring images as their files have them, as `check` and `gate` measure.
  const search::Answers& answers_of(const oracle::Model& model) const;

  const data::Dataset& dataset_;
  Monitor& monitor_;
  data::ImageSet real_;
  data::ImageSet held_out_;
  /// By each version's network, so that none is measured twice.
  mutable std::map<std::shared_ptr<oracle::Network>, search::Answers> known_;
  const search::Answers& original_;
  float epsilon_;
  Random random_;
};

/// A few of the images, with the answers of these models.
data::Findings examples_of(const data::ImageSet& set,
                           const std::vector<const oracle::Model*>& models,
                           const std::vector<std::string>& class_names, const Random& random);

}  // namespace faultline::repair
