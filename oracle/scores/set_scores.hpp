#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/random.hpp"
#include "data/images.hpp"
#include "data/results/findings.hpp"
#include "data/results/results.hpp"
#include "oracle/referee/pixel_distance.hpp"
#include "oracle/scores/distribution.hpp"

/// What `score` shares with a run's report.
namespace faultline::oracle {

/// With fewer images on either side, the Fréchet distance is far too high.
inline constexpr std::int64_t kFewestForFrechet = 1000;
inline constexpr std::size_t kFewestScored = 2;

using Features = std::function<Matrix(data::ImageView)>;

/// Real images in two parts.
struct RealImages {
  const data::ImageSet& reference;
  /// The same object as `reference` for data of one split, which is then halved for the baseline.
  const data::ImageSet& training;
};

/// The figures that need only the images' features. The `labels` may be empty.
ScoreFigures cloud_scores(const Matrix& features, const std::vector<int>& labels,
                          const Cloud& real);

struct Scorer {
  /// The set's scores, with those of as many real images. Nothing when there are too few.
  [[nodiscard]] std::optional<Scores> score(const data::ImageSet& set, RealImages real) const;
  /// The same for each class that has enough images.
  [[nodiscard]] std::vector<ClassScores> score_classes(
      const data::ImageSet& set, RealImages real,
      const std::vector<std::string>& class_names) const;

  Features features;
  const PixelDistance& pixel_distance;
  Random random;
  /// With it, a copy is an image whose features are so near to a training image's.
  std::optional<float> copy_radius;
};

/// Puts the entropy of the findings' kinds, of one label or of all, in place of that of their
/// labels.
void score_kinds(std::span<const data::Kind> kinds, Scores& scores, std::optional<int> label = {});

}  // namespace faultline::oracle
