#pragma once

#include <string>

#include "data/results/results.hpp"
#include "engine/options.hpp"

/// Each result as the terminal shows it.
namespace faultline::apps {

std::string text_of(const RunResult& run);
std::string text_of(const GateResult& result);
std::string text_of(const CompareResult& result);
std::string text_of(const ReplayResult& result);
std::string text_of(const WrittenImages& result, const ExportOptions& options);
std::string review_page_text(const WrittenImages& page);
std::string text_of(const ReviewResult& result);
std::string text_of(const RetrainResult& result);
std::string text_of(const SelectResult& result);
std::string text_of(const ExplainResult& result);
std::string text_of(const CheckResult& result, const CheckOptions& options);
std::string text_of(const PredictResult& result, const PredictOptions& options);
std::string text_of(const JudgeResult& result);
std::string text_of(const ScoreResult& result);
std::string text_of(const CoverageResult& result, const MeasureCoverageOptions& options);
std::string text_of(const SeedsResult& result);
std::string text_of(const TrainResult& result);
std::string text_of(const SampleResult& result);
std::string text_of(const FitResult& result);

}  // namespace faultline::apps
