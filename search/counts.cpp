#include "search/counts.hpp"

#include "oracle/scores/intervals.hpp"

namespace faultline::search {

void count_findings(const Evaluator& evaluator, RunResult& summary) {
  summary.funnel = evaluator.funnel();
  summary.queries = summary.funnel.queries;
  summary.findings = summary.funnel.distinct;
  summary.seconds = evaluator.seconds();
  summary.class_queries = evaluator.class_queries();
  for (std::size_t space = 0; space < data::kSpaceNames.size(); ++space) {
    const std::int64_t found = evaluator.findings().count_in(static_cast<data::Space>(space));
    summary.spaces.push_back(
        {std::string(data::kSpaceNames.at(space)), evaluator.space_queries().at(space), found});
  }
  count_kinds(evaluator.findings(), summary);
}

void add_paper_counts(Counts counts, RunResult& summary) {
  for (std::size_t i = 0; summary.paper && i < std::min(counts.size(), summary.paper->size());
       ++i) {
    // A resumed fuzzer does not know which faults it had met, so its unique ones cannot be added.
    auto& [name, count] = counts[i];
    const std::int64_t before = (*summary.paper)[i].second;
    count = name == "failures" ? before + count : std::max(before, count);
  }
  if (!counts.empty()) summary.paper = std::move(counts);
}

void count_kinds(const data::FindingStore& findings, RunResult& summary) {
  summary.faults.only.resize(summary.models.size());
  for (const data::Kind& kind : findings.kinds()) {
    summary.kinds.push_back({kind.label, kind.predictions, std::ssize(kind.rows)});
    const auto is_wrong = [&](int prediction) { return prediction != kind.label; };
    const auto first_wrong =
        std::ranges::find_if(kind.predictions, is_wrong) - kind.predictions.begin();
    (std::ranges::count_if(kind.predictions, is_wrong) == 1 ? summary.faults.only.at(first_wrong)
                                                            : summary.faults.both) +=
        std::ssize(kind.rows);
  }
}

void add_review(RunResult& summary, const data::ReviewedFindings& run) {
  const auto count = [&](data::ReviewStatus status) {
    return static_cast<int>(std::ranges::count_if(
        run.review, [&](const auto& answer) { return run.status(answer.first) == status; }));
  };
  const auto reviewed = static_cast<int>(run.review.size());
  const int confirmed = count(data::ReviewStatus::confirmed);
  const auto [share, low, high] = oracle::share_interval(confirmed, reviewed);
  summary.review = {reviewed,
                    confirmed,
                    count(data::ReviewStatus::relabelled),
                    count(data::ReviewStatus::unrecognisable),
                    share,
                    {low, high}};
  summary.reliable_before_review = run.referee_is_reliable;
  summary.reliable = run.is_reliable();
}

}  // namespace faultline::search
