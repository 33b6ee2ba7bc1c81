#pragma once

#include <functional>
#include <optional>
#include <string>

#include "data/dataset.hpp"
#include "data/results/results.hpp"
#include "gan/generator.hpp"
#include "gan/quality.hpp"
#include "oracle/referee/backbone.hpp"
#include "oracle/referee/cnn_referee.hpp"

/// Whether images are fit to test with.
namespace faultline::gan {

/// A score for each image and class.
using Labeller = std::function<Matrix(data::ImageView)>;
/// Keeps a reference to the referee.
Labeller judge_of(const oracle::CnnReferee& referee);
/// A referee on the backbone, fitted to some of the training images.
Labeller backbone_labeller(const std::shared_ptr<const oracle::Backbone>& backbone,
                           const data::Dataset& real);

/// Sets the shares of the set's labels, and of the `real` ones, that a referee gives too.
void add_labels_kept(const Labeller& referee, const data::ImageSet& set, const data::ImageSet& real,
                     ScoreResult& result);

/// True when the referee mislabels so many real images that it takes smudges for real ones.
bool has_weak_referee(const ScoreResult& result);

/// What a generator file knows from its training. Either may be null.
struct TrainingEvidence {
  const oracle::Calibration* referee = nullptr;  ///< Of the referee that gave the features.
  const Quality* quality = nullptr;              ///< Of the generator that gave the samples.
};

/// Sets why each class is unfit, and the verdict. Edits of real images may be near copies of them.
void add_fitness(const std::string& subject, bool may_copy, ScoreResult& result,
                 TrainingEvidence training = {});

/// What `score` would say of the generator, from at most a few hundred images of each class.
ScoreResult fitness_of(const Generator& generator, const oracle::CnnReferee& referee,
                       const data::Dataset& dataset, const Quality* quality = nullptr);

}  // namespace faultline::gan
