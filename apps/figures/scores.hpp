#pragma once

#include <functional>
#include <optional>

#include "apps/cli/console.hpp"
#include "data/findings.hpp"
#include "oracle/referee/referee.hpp"

/// What `score` shares with a run's report.
namespace faultline::apps {

using Features = std::function<Matrix(data::ImageView)>;

/// Real images in two parts.
struct RealImages {
  const data::ImageSet& reference;
  /// The same object as `reference` for data of one split, which is then halved for the baseline.
  const data::ImageSet& training;
};

struct Scorer {
  /// The set's scores, with those of as many real images as `real`. Null when there are too few.
  [[nodiscard]] Json score(const data::ImageSet& set, RealImages real) const;
  /// The same for each class that has enough images, with its `name`.
  [[nodiscard]] Json score_classes(const data::ImageSet& set, RealImages real,
                                   const std::vector<std::string>& class_names) const;

  Features features;
  const oracle::Likeness& likeness;
  data::Random random;
};

/// Puts the entropy of the findings' kinds in place of that of their labels.
void score_kinds(const data::Findings& findings, Json& scores);

/// A table of the overall scores. `name` heads the set's column.
Table score_rows(const Json& scores, const std::string& name);
std::string score_text(const Json& value);

/// The scores of a sample of a run's findings, in the referee's features.
Json findings_scores(const data::Findings& findings, const oracle::Referee& referee,
                     RealImages real);

}  // namespace faultline::apps
