// One function for each command. Each writes the files that the command does, and throws
// `InputError` for a mistake that the user can mend. Call them from one thread at a time.
#pragma once

#include <vector>

#include "core/context.hpp"
#include "core/error.hpp"
#include "data/results/results.hpp"
#include "engine/options.hpp"

namespace faultline {

#pragma GCC visibility push(default)

/// Finds realistic images on which two or more models disagree.
RunResult diff(const SearchOptions& options, const Context& context = {});
/// Finds realistic images that one model gets wrong.
RunResult fuzz(const SearchOptions& options, const Context& context = {});
/// Decides whether a candidate may replace a reference model.
GateResult gate(const GateOptions& options, const Context& context = {});
/// Runs several methods on one budget.
CompareResult compare(const CompareOptions& options, const Context& context = {});

/// The result that a run folder holds.
RunResult read_summary(const Path& run);
/// Its findings, less those that a reviewer rejected.
std::vector<Fault> read_faults(const Path& run);
ReplayResult replay(const ReplayOptions& options, const Context& context = {});
WrittenImages export_findings(const ExportOptions& options, const Context& context = {});
/// Writes the page on which a person labels a sample of the findings.
WrittenImages start_review(const ReviewOptions& options, const Context& context = {});
/// Takes in the `answers` that the page saved, and writes the run's summary and report again.
ReviewResult finish_review(const ReviewOptions& options, const Context& context = {});

/// Repairs a model with findings, and measures it beside a control.
RetrainResult retrain(const RetrainOptions& options, const Context& context = {});
/// Ranks models, and with `runs` learns which to trust for which image.
SelectResult select_model(const SelectOptions& options, const Context& context = {});

/// Says why a converted model differs from its reference, and with `mend` cures a quantised one.
ExplainResult explain(const ExplainOptions& options, const Context& context = {});

/// Works out each model's preprocessing, and measures it on real images.
CheckResult check(const CheckOptions& options, const Context& context = {});
PredictResult predict(const PredictOptions& options, const Context& context = {});
JudgeResult judge(const JudgeOptions& options, const Context& context = {});
ScoreResult score(const ScoreOptions& options, const Context& context = {});
CoverageResult measure_coverage(const MeasureCoverageOptions& options, const Context& context = {});
SeedsResult choose_seeds(const SeedsOptions& options, const Context& context = {});

/// Trains a generator and its referee, or tunes one for models.
TrainResult train(const TrainOptions& options, const Context& context = {});
SampleResult sample(const SampleOptions& options, const Context& context = {});
/// Trains a classifier, or prunes and tunes one.
FitResult fit(const FitOptions& options, const Context& context = {});

Versions versions();

#pragma GCC visibility pop

}  // namespace faultline
