#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/results/results.hpp"

namespace faultline::ranking {

/// `coverage` may be that of a model other than the run's own.
ComparedRun compared_run(const RunResult& summary, const std::string& folder_name,
                         const std::optional<CoverageInfo>& coverage);

/// Sets each method's `reliable`, `mean` and `effect` from the runs.
void add_statistics(std::vector<MethodResult>& methods);

std::string runs_csv(const CompareResult& result);
std::string methods_csv(const CompareResult& result);

}  // namespace faultline::ranking
