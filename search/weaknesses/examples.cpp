#include "search/weaknesses/examples.hpp"

#include <algorithm>

#include "search/candidates.hpp"

namespace faultline::search {
namespace {

constexpr std::size_t kExamples = 6;
/// Failing candidates for each example, since the referee turns some away.
constexpr std::size_t kCandidatesPerExample = 5;

/// Among the findings from row `first` on.
std::vector<std::int64_t> rows_that_show(const Rule& rule, Comparison comparison,
                                         const MethodSetup& setup,
                                         const data::FindingStore& findings, std::size_t first) {
  data::Rows rows;
  for (const data::Kind& kind : findings.kinds()) {
    const auto is_right = [&](int model) {
      return model >= std::ssize(kind.predictions) || kind.predictions[model] == kind.label;
    };
    if (rule.has_classes_of({{kind.label}}) && !is_right(comparison.weaker) &&
        is_right(comparison.other))
      std::ranges::copy_if(kind.rows, std::back_inserter(rows),
                           [&](std::size_t row) { return row >= first; });
  }
  std::ranges::sort(rows);
  rows.resize(std::min(rows.size(), findings.shape().count_at_same_cost(2000)));
  std::vector<std::int64_t> shown;
  for (std::size_t place = 0; const data::Finding& finding : findings.select(rows).records) {
    const data::Origin& origin = finding.origin;
    if (shown.size() < kExamples && origin.source_row >= 0 &&
        rule.takes(setup.real.listing(), origin.source_row) &&
        rule.holds_for(origin.edits, setup.ranges))
      shown.push_back(static_cast<std::int64_t>(rows[place]));
    ++place;
  }
  return shown;
}

/// The trials on which the claim is known to hold, where they are of the setup's images.
Candidates known_failures(const MeasuredClaim& claim, const MethodSetup& setup) {
  data::Rows rows;
  std::vector<data::Edits> edits;
  for (const Trial& trial : claim.held_out) {
    if (claim.comparison.loss(trial) <= 0 || rows.size() == kExamples * kCandidatesPerExample ||
        std::ranges::count(setup.rows, trial.row) == 0)
      continue;
    rows.push_back(trial.row);
    edits.push_back(trial.edits);
  }
  return edited_candidates(setup.real, rows, edits);
}

Candidates fresh_candidates(const Rule& rule, double drop, const MethodSetup& setup) {
  data::Rows sources = setup.rows;
  std::erase_if(sources, [&](std::size_t row) { return !rule.takes(setup.real.listing(), row); });
  Random random = setup.random.fork("examples");
  const auto count = static_cast<std::size_t>(
      static_cast<double>(kExamples * kCandidatesPerExample) / std::max(0.1, drop));
  data::Rows rows = random.choose(setup.real.shape().count_at_same_cost(4 * count), sources.size());
  rows.resize(std::min(rows.size(), count));
  for (std::size_t& row : rows) row = sources[row];
  return edited_candidates(setup.real, rows,
                           rule.draw_edits(setup.ranges, setup.real, rows, random));
}

}  // namespace

std::vector<std::int64_t> examples_of(const MeasuredClaim& claim, const data::ImageSource& searched,
                                      const MethodSetup& setup, Evaluator& evaluator) {
  const bool is_same_source =
      &searched.listing() == &setup.real.listing() && searched.shape() == setup.real.shape();
  Rule rule = claim.rule;
  if (!is_same_source) rule.look_alikes.clear();
  // The search's own learned edits may be of another family.
  const std::size_t first = rule.learned || rule.field ? evaluator.findings().size() : 0;
  const auto found = [&] {
    return rows_that_show(rule, claim.comparison, setup, evaluator.findings(), first);
  };
  // An unedited training image must not be stored, so there the search's own findings must do.
  if (auto rows = found(); !rows.empty() || !rule.has_edits()) return rows;
  evaluator.add_examples(is_same_source ? known_failures(claim, setup)
                                        : fresh_candidates(rule, claim.counts.drop(), setup),
                         claim.comparison.weaker, claim.comparison.other, kExamples);
  return found();
}

}  // namespace faultline::search
