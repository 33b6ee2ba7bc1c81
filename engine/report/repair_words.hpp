#pragma once

#include <string>

#include "data/results/results.hpp"

/// The verdicts of `retrain` and `select`.
namespace faultline {

std::string verdict_of(const RetrainResult& result);
std::string verdict_of(const SelectResult& result);

}  // namespace faultline
