#pragma once

#include <span>
#include <vector>

#include "oracle/detection/attempts.hpp"

/// Ranking the ways to feed a model.
namespace faultline::oracle {

/// Sets each attempt's accuracy and losses.
void score(std::vector<Attempt>& attempts, std::span<const int> labels);
double answered_share(const Attempt& attempt);

/// The outputs, in their order, of which some scored attempt tells so many classes apart. At least
/// the best is among them.
std::vector<std::size_t> outputs_above_chance(const std::vector<Attempt>& attempts,
                                              std::size_t classes);

/// The scored attempts that are worth a larger sample, in their order: at most `most`, and those
/// whose accuracy is within `gap` of the best.
std::vector<Attempt> shortlist(std::vector<Attempt> attempts, double gap, std::size_t most);

/// Drops the attempts that their losses on the same few images rule out. Unless it `keeps_equals`,
/// that includes each one that will surely not beat a plainer one. The plainest come first.
void drop_losers(std::vector<Attempt>& attempts, bool keeps_equals);

/// Keeps the scored attempts that fit about as well as the best, and puts the plainest first. A
/// small sample cannot tell close ones apart.
void keep_best(std::vector<Attempt>& attempts, bool is_small_sample);

}  // namespace faultline::oracle
