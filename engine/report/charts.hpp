#pragma once

#include <string>
#include <vector>

#include "core/funnel.hpp"
#include "data/image_source.hpp"
#include "data/results/figures.hpp"
#include "data/results/finding_store.hpp"
#include "data/results/results.hpp"
#include "engine/report/render.hpp"

/// The charts of a run's report.
namespace faultline {

/// The letter that stands for a model, and the style's class that colours it.
inline std::string letter_of(std::size_t model) { return {static_cast<char>('A' + model)}; }
inline const char* colour_of(std::size_t model) {
  return model == 0 ? "a" : model == 1 ? "b" : "both";
}

View funnel_chart(const RunResult& run);
/// Findings against seconds: all of them, and each model's wrong answers.
View timeline_chart(const data::FindingStore& findings, double seconds);
/// Each criterion against queries.
View coverage_chart(const std::vector<CoverageMoment>& over_time);
/// A small chart of each curve against the steps, which are the first.
View tuning_charts(const TuningInfo& tuning);
/// One model's wrong answers by label and answer, for at most the 20 classes most involved.
View heat_map(const data::FindingStore& findings, std::size_t model);

}  // namespace faultline
