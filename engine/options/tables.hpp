#pragma once

#include "engine/options.hpp"
#include "engine/options/option.hpp"

/// Each command's options. The engine checks values by these tables, and the program parses by
/// them.
namespace faultline {

inline constexpr std::size_t kMostTestedModels = 26;  // The report gives each a letter.

Options diff_table(SearchOptions& options);
Options fuzz_table(SearchOptions& options);
Options gate_table(GateOptions& options);
Options compare_table(CompareOptions& options);
Options replay_table(ReplayOptions& options);
Options export_table(ExportOptions& options);
Options review_table(ReviewOptions& options);
Options retrain_table(RetrainOptions& options);
Options select_table(SelectOptions& options);
Options explain_table(ExplainOptions& options);
Options check_table(CheckOptions& options);
Options predict_table(PredictOptions& options);
Options judge_table(JudgeOptions& options);
Options score_table(ScoreOptions& options);
Options coverage_table(MeasureCoverageOptions& options);
Options seeds_table(SeedsOptions& options);
Options train_table(TrainOptions& options);
Options sample_table(SampleOptions& options);
Options fit_table(FitOptions& options);

}  // namespace faultline
