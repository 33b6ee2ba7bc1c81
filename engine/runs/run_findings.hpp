#pragma once

#include <optional>
#include <vector>

#include "engine/job.hpp"
#include "engine/runs/run_folder.hpp"
#include "repair/finding_pool.hpp"

/// What later commands take from a run.
namespace faultline {

/// The trusted findings, and with `unvetted` the failures that the run kept unvetted. Those whose
/// real image cannot be found are left out, since it may be one that measures. The `dataset` may be
/// a sample of the `whole`. Throws when they are not of this data, or none can be trusted.
repair::FindingPool findings_to_learn(const RunFolder& run, const data::Dataset& dataset,
                                      const data::Dataset& whole, bool unvetted, Job& job);

/// The real images whose rows a run's findings name, in the `framing`: the data's training images,
/// or else those of the run's own data, if that is still there unchanged.
std::optional<data::ImageSource> sources_of(const RunResult& summary, const data::Dataset& dataset,
                                            const data::Framing& framing, const Job& job);

/// Whether it is a gate or a search by the method `edits`, whose findings are made from the images
/// that measured its models.
bool edits_measuring_images(const RunResult& summary);
/// Whether that is so, or the run took the images that measure a repair for its training split.
bool is_made_from_measuring_split(const RunResult& summary, const data::Dataset& dataset);

/// The `given` generator file, or else the one that a run used, if it is still there unchanged.
std::optional<Path> generator_for(const Path& given, const std::vector<RunFolder>& runs, Job& job);

}  // namespace faultline
