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
#include "engine/job.hpp"
#include "engine/runs/run_folder.hpp"
#include "oracle/repair/lineage.hpp"

namespace faultline {

/// With fewer, none can be held out.
inline constexpr std::size_t kFewestFindings = 20;

/// The findings of any number of runs, to learn from, in the data's shape and classes.
struct FindingPool {
  /// Adds the trusted findings, and with `unvetted` the failures that the run kept unvetted.
  /// Those whose real image cannot be found are left out, since it may be one that measures.
  /// The `dataset` may be a sample of the `whole`.
  /// Throws when they are not of this data, or none can be trusted.
  void add_run(const RunFolder& run, const data::Dataset& dataset, const data::Dataset& whole,
               bool unvetted, Job& job);
  /// Likewise, for some rows of findings that come from the `run`, which has these `sources`. None
  /// is left out.
  void add(const data::ReviewedFindings& found, std::span<const std::size_t> rows,
           const RunFolder& run, const std::optional<data::ImageSource>& sources,
           const data::Dataset& dataset);

  void append(const FindingPool& more);
  [[nodiscard]] FindingPool select(std::span<const std::size_t> rows) const;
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

/// The real images whose rows a run's findings name, in the `framing`: the data's training images,
/// or else those of the run's own data, if that is still there unchanged.
std::optional<data::ImageSource> sources_of(const RunResult& summary, const data::Dataset& dataset,
                                            const data::Framing& framing, const Job& job);

/// Throws unless the findings have as many classes as the data.
void require_same_classes(const data::Findings& findings, const RunFolder& run,
                          const data::Dataset& dataset);

/// Whether it is a gate or a search by the method `edits`, whose findings are made from the images
/// that measured its models.
bool edits_measuring_images(const RunResult& summary);
/// Whether that is so, or the run took the images that measure a repair for its training split.
bool is_made_from_measuring_split(const RunResult& summary, const data::Dataset& dataset);

/// The `given` generator file, or else the one that a run used, if it is still there unchanged.
std::optional<Path> generator_for(const Path& given, const std::vector<RunFolder>& runs, Job& job);

}  // namespace faultline
