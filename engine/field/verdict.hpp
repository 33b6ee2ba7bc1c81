#pragma once

#include "data/results/results.hpp"

namespace faultline {

/// What the field's own pictures say. A weakness under its camera is in the check of weaknesses.
GateCheck field_check(const FieldResult& field, const std::vector<std::string>& models);

}  // namespace faultline
