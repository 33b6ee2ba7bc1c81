#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/random.hpp"
#include "data/images.hpp"
#include "data/results/findings.hpp"
#include "engine/engine.hpp"
#include "oracle/referee/cnn_referee.hpp"
#include "oracle/referee/embedding_referee.hpp"
#include "oracle/referee/pixel_distance.hpp"

/// What `score` shares with a run's report.
namespace faultline {

/// With fewer images on either side, the Fréchet distance is far too high.
inline constexpr std::int64_t kFewestForFrechet = 1000;

using Features = std::function<Matrix(data::ImageView)>;

/// Real images in two parts.
struct RealImages {
  const data::ImageSet& reference;
  /// The same object as `reference` for data of one split, which is then halved for the baseline.
  const data::ImageSet& training;
};

struct Scorer {
  /// The set's scores, with those of as many real images. Nothing when there are too few.
  [[nodiscard]] std::optional<Scores> score(const data::ImageSet& set, RealImages real) const;
  /// The same for each class that has enough images.
  [[nodiscard]] std::vector<ClassScores> score_classes(
      const data::ImageSet& set, RealImages real,
      const std::vector<std::string>& class_names) const;

  Features features;
  const oracle::PixelDistance& pixel_distance;
  Random random;
  /// With it, a copy is an image whose features are so near to a training image's.
  std::optional<float> copy_radius;
};

/// Puts the entropy of the findings' kinds, of one label or of all, in place of that of their
/// labels.
void score_kinds(const data::Findings& findings, Scores& scores, std::optional<int> label = {});

/// The scores of a sample of a run's findings, in the referee's features.
std::optional<Scores> findings_scores(const data::Findings& findings,
                                      const oracle::CnnReferee& referee, RealImages real);
/// Likewise in a backbone's embedding, against the real images that the referee knows.
std::optional<Scores> findings_scores(const data::Findings& findings,
                                      const oracle::EmbeddingReferee& referee);

}  // namespace faultline
