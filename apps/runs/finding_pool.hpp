#pragma once

#include "apps/runs/run_folder.hpp"
#include "data/dataset.hpp"
#include "oracle/repair/lineage.hpp"

namespace faultline::apps {

/// The findings of any number of runs, to learn from, in the data's shape and classes.
struct FindingPool {
  /// Adds the trusted findings, and with `unvetted` the failures that the run kept unvetted.
  /// Throws when they are not of this data, or none can be trusted.
  void add_run(const RunFolder& run, const data::Dataset& dataset, bool unvetted, Console& console);
  /// Likewise, for some rows of findings that come from the `run`.
  void add(const data::ReviewedFindings& found, std::span<const std::size_t> rows,
           const RunFolder& run, const data::Dataset& dataset);

  [[nodiscard]] FindingPool select(std::span<const std::size_t> rows) const;
  /// Those that were made from none of these real images.
  [[nodiscard]] FindingPool not_made_from(data::ImageView real) const;
  /// Those that are neither relatives nor near copies of any of the `others`.
  [[nodiscard]] FindingPool unrelated_to(const FindingPool& others,
                                         const data::Dataset& dataset) const;
  /// Throws when a part would be too small. `what` names the findings for the message.
  [[nodiscard]] oracle::Partition split(const data::Dataset& dataset, const std::string& option,
                                        const std::string& what, const data::Random& random) const;

  data::ImageSet set;
  data::Images seeds;  ///< The real image that each was made from, or else the finding itself.
  std::vector<oracle::Lineage> lineages;
};

std::vector<RunFolder> runs_named(const Arguments& arguments, const std::string& option);

/// `--generator`, or else the one that a run used, if it is still there unchanged.
std::optional<Path> generator_for(const Arguments& arguments, const std::vector<RunFolder>& runs,
                                  Console& console);

}  // namespace faultline::apps
