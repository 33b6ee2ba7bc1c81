#pragma once

#include "data/results/findings.hpp"
#include "data/results/results.hpp"
#include "engine/report/render.hpp"

namespace faultline {

/// The pictures that a run keeps of its field. Either may be empty.
struct FieldImages {
  data::Findings disputed;
  data::Images grid;
};

/// For field.html. Null for a run without a field.
View field_view(const RunResult& run, const FieldImages& images);

}  // namespace faultline
