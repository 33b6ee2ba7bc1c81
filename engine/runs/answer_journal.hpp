#pragma once

#include "engine/runs/run_folder.hpp"

namespace faultline {

/// The journal of the models' answers, in measuring and in the searches for weaknesses. With
/// `--resume` it goes on from the folder's, if that is of the same `run` and budget. It holds only
/// answers that can be asked for again, so any other is replaced without a question.
data::Journal open_answer_journal(const RunFolder& folder, const RunResult& run,
                                  const SearchOptions& options, Job& job);

}  // namespace faultline
