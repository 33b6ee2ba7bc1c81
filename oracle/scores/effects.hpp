#pragma once

#include <optional>
#include <span>

#include "oracle/scores/intervals.hpp"

/// Statistics of a few repeated runs.
namespace faultline::oracle {

/// The mean with Student's interval. One value gives an interval of no width.
Interval mean_interval(std::span<const double> values);

/// Vargha and Delaney's A12: the chance that a value of `a` beats one of `b`. A tie counts half.
double superiority(std::span<const double> a, std::span<const double> b);

/// Welch's two-sided test of equal means. Nothing for a single value, or when neither sample
/// varies.
std::optional<double> welch_p_value(std::span<const double> a, std::span<const double> b);

}  // namespace faultline::oracle
