#pragma once

#include "data/dataset.hpp"
#include "data/results/findings.hpp"
#include "data/results/results.hpp"

/// What a later model must show on a run's findings and weaknesses.
namespace faultline::repair {

/// It gives models their images' shape and classes.
data::Dataset dataset_of(const Path& run, const data::Findings& findings);

/// No later model has to mend a weakness of a gate's reference.
bool is_of_reference(const RunResult& summary, int model);

/// What stood in the gate's way, and only another gate can measure.
void add_other_checks(const GateResult& gate, const RunResult& summary, ReplayResult& result);

GateVerdict verdict_of_replay(const ReplayResult& result);

}  // namespace faultline::repair
