#pragma once

#include <optional>

#include "engine/runs/run_folder.hpp"
#include "engine/weaknesses/find.hpp"

namespace faultline {

/// Whether learned edits follow a search for weaknesses of so many `queries`.
bool wants_learned_edits(const SearchOptions& options, std::int64_t queries);

/// The editor of `--editor` or `--generator`, if any. Throws when it does not suit the data.
std::optional<gan::TrainedEditor> given_editor(const SearchOptions& options,
                                               const data::Dataset& dataset);

/// Where they are wanted and so many `seconds` allow, trains an editor, keeps it in the folder, and
/// adds what it finds to the weaknesses under named edits. Those are told to the user first.
void add_learned_weaknesses(const Inputs& inputs, const SearchOptions& options,
                            std::optional<double> seconds, const RunFolder& folder, Job& job,
                            FoundWeaknesses& found, const Scope& scope = {});

}  // namespace faultline
