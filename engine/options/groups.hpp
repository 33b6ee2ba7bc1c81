#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/options.hpp"
#include "engine/options/option.hpp"

/// The options that several commands share.
namespace faultline {

template <class Names>
std::vector<std::string> choices_of(const Names& names) {
  return {names.begin(), names.end()};
}

Options data_options(DataOptions& data);
/// `-o` and `--force`.
Options output_options(OutputOptions& output, const std::string& value, const std::string& help);
Options resume_options(OutputOptions& output);
Option seed_option(std::int64_t& seed);
Option pose_option(std::string& pose);
Options generator_options(GeneratorOptions& generator);
Options field_options(FieldOptions& field);
Options referee_options(RefereeOptions& referee);
/// All but the budget and the least drop.
Options edit_options(WeaknessOptions& weaknesses);
/// All but the budget.
Options training_options(TrainingOptions& training);
Options tuning_options(TuningOptions& tuning);
Options coverage_options(CoverageOptions& coverage);
/// How DFuzzer's strategies choose.
Options seed_strategy_options(SeedQueueOptions& queue);
Options fuzzer_options(FuzzerOptions& fuzzer);
/// Those that one method of a comparison may have for itself.
Options method_options(MethodOptions& method);
Options selection_options(SelectionOptions& selection);
/// All but the budget. `usual_rate` is for the help.
Options fitting_options(FittingOptions& fitting, const std::string& usual_rate);

}  // namespace faultline
