#pragma once

#include "engine/runs/testbed.hpp"
#include "search/weaknesses/field.hpp"

/// What a search's options say of its search of the camera.
namespace faultline {

/// Its budget, beside that of named edits. Every rank gets the same.
std::int64_t field_queries(Testbed& testbed, std::int64_t named_queries,
                           std::optional<double> seconds);

/// Keeps references to the camera and the `trials`.
search::FieldSearch field_search(const gan::Camera& camera, const Inputs& inputs,
                                 const SearchOptions& options, const search::Trials& trials);

}  // namespace faultline
