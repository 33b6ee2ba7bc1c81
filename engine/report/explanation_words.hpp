#pragma once

#include "data/results/explanation.hpp"
#include "engine/report/tables.hpp"

namespace faultline {

std::string cause_sentence(const Cause& cause);
/// For a failed gate or `diff`.
std::string likeliest_cause_sentence(const Cause& cause);
std::string verdict_of(const ExplainResult& result);

Table cure_rows(const Mending& mending);
/// The three models on the real images, and on each weakness.
Table judged_rows(const Mending& mending);
std::string explain_page(const ExplainResult& result);

}  // namespace faultline
