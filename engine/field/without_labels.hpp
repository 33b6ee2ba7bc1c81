#pragma once

#include "engine/field/field.hpp"

/// `diff` and `gate` with `--field` and no `--data`. They can only compare the models' answers,
/// until a person labels the disputed pictures.
namespace faultline {

bool lacks_labels(const SearchOptions& options, std::size_t models);

RunResult compare_on_field(const SearchOptions& options, const std::vector<oracle::Card>& cards,
                           Field& field, Job& job);

GateResult gate_on_field(const GateOptions& asked, Field& field, Job& job);

}  // namespace faultline
