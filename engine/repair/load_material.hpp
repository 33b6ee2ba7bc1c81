#pragma once

#include <memory>
#include <vector>

#include "engine/inputs/inputs.hpp"
#include "engine/runs/run_folder.hpp"
#include "repair/material.hpp"

namespace faultline {

std::vector<RunFolder> runs_among(const std::vector<Path>& runs_and_sets);

/// Loads the data and the models too. With `unvetted`, the failures that a run kept count.
std::unique_ptr<repair::Material> load_material(const std::vector<Path>& runs_and_sets,
                                                const DataOptions& data,
                                                const std::vector<oracle::Card>& cards,
                                                bool unvetted, Job& job);

}  // namespace faultline
