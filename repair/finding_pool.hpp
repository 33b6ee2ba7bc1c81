#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/random.hpp"
#include "core/text.hpp"
#include "data/dataset.hpp"
#include "data/image_source.hpp"
#include "data/results/review.hpp"
#include "oracle/models/classifier.hpp"
#include "oracle/repair/lineage.hpp"

namespace faultline::repair {

/// With fewer, none can be held out.
inline constexpr std::size_t kFewestFindings = 20;

/// The findings of any number of runs, to learn from, in the data's shape and classes.
struct FindingPool {
  /// Adds some rows of the findings of the `run`, which has these `sources`. Throws when they are
  /// not of this data.
  void add(const data::ReviewedFindings& found, std::span<const std::size_t> rows, const Path& run,
           const std::optional<data::ImageSource>& sources, const data::Dataset& dataset);

  void append(const FindingPool& more);
  [[nodiscard]] FindingPool select(std::span<const std::size_t> rows) const;
  [[nodiscard]] FindingPool mistakes_of(const oracle::Classifier& model) const;
  /// Those that were made from none of these real images.
  [[nodiscard]] FindingPool not_made_from(data::ImageView real) const;
  /// Those that are neither relatives nor near duplicates of any of the `others`.
  [[nodiscard]] FindingPool unrelated_to(const FindingPool& others,
                                         const data::Dataset& dataset) const;
  /// Throws when a part would be too small. `what` names the findings for the message.
  [[nodiscard]] oracle::Partition split(const data::Dataset& dataset, const std::string& option,
                                        const std::string& what, const Random& random) const;

  data::ImageSet set;
  data::Images seeds;  ///< The real image that each was made from, or else the finding itself.
  std::vector<oracle::Lineage> lineages;
};

/// Throws unless the findings have as many classes as the data.
void require_same_classes(const data::Findings& findings, const Path& run,
                          const data::Dataset& dataset);

}  // namespace faultline::repair
