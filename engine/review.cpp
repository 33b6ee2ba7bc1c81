#include "data/results/review.hpp"
#include "core/random.hpp"
#include "data/results/findings.hpp"

#include "data/results/json.hpp"
#include "engine/engine.hpp"
#include "engine/field/review.hpp"
#include "engine/job.hpp"
#include "engine/options/option.hpp"
#include "engine/options/tables.hpp"
#include "engine/report/pages.hpp"
#include "engine/report/sentences.hpp"
#include "engine/runs/outputs.hpp"
#include "engine/runs/run_folder.hpp"
#include "engine/runs/run_writer.hpp"
#include "search/counts.hpp"

namespace faultline {

namespace {

/// A summary may have been edited, or be another run's.
void require_matching(const RunResult& summary, const data::Findings& findings, const Path& path) {
  const std::size_t models = findings.model_names.size();
  const auto is_model = [&](int place) { return place >= 0 && std::cmp_less(place, models); };
  if (summary.models.size() != models || summary.faults.only.size() != models ||
      (summary.report && summary.flips.size() != models * (models - 1) / 2) ||
      !std::ranges::all_of(summary.flips, [&](const FlipCounts& flips) {
        return is_model(flips.first) && is_model(flips.second);
      }))
    throw InputError(path, "it does not describe the models of this run", kCopyAgain);
}

std::pair<data::Findings, data::Rows> next_findings(const RunFolder& folder,
                                                    const ReviewOptions& options) {
  data::ReviewedFindings run = folder.read_findings();
  const std::size_t count = run.findings.records.size();
  std::vector<std::size_t> rows = Random(options.seed).choose(count, count);
  std::erase_if(rows, [&](std::size_t row) { return run.review.contains(row); });
  rows.resize(std::min<std::size_t>(rows.size(), options.count));
  if (rows.empty())
    throw InputError(folder.path, "it has no findings that are still to be reviewed",
                     "Give another run.");

  return {std::move(run.findings), rows};
}

}  // namespace

WrittenImages start_review(const ReviewOptions& options, const Context& context) {
  validate(options, review_table);
  const Job job("review", context, {options, review_table});
  const RunFolder folder = RunFolder::existing(options.run);
  const auto [images, rows] = reviews_field(folder, options) ? next_disputes(folder, options.count)
                                                             : next_findings(folder, options);
  // The page in the run holds no answers, so it can always be made again.
  const Outputs outputs(job, options.output);
  const Path path = options.output.path.empty() ? folder.review_page() : outputs.file({".html"});
  if (!is_own_work(path)) outputs.claim(path);
  write_file(path, review_page(images, rows));
  return {path, std::ssize(rows)};
}

ReviewResult finish_review(const ReviewOptions& options, const Context& context) {
  const Job job("review", context);
  const RunFolder folder = RunFolder::existing(options.run);
  if (reviews_field(folder, options))
    return take_field_labels(folder, job.required(options.answers, "answers"));
  data::ReviewedFindings run = folder.read_findings();
  const data::Review answers =
      data::read_review(data::open_stream(job.required(options.answers, "answers")), run.findings);
  if (answers.empty())
    throw InputError(options.answers, "it holds no answers", "Label some images before you save.");
  for (const auto& [row, answer] : answers) run.review[row] = answer;

  RunResult summary = folder.read_summary();
  require_matching(summary, run.findings, folder.summary());

  search::add_review(summary, run);
  summary.verdict = verdict_of(summary);
  if (summary.report) summary.report = folder.report();
  if (!is_same_file(options.answers, folder.review()))
    write_file(folder.review(), data::review_text(run.review, run.findings));
  save_result(summary, folder.summary());
  if (summary.report && is_own_work(folder.report()))
    folder.draw_report(summary, data::FindingStore(run.findings));
  return {summary.review.value_or(ReviewCounts()), summary.reliable};
}

}  // namespace faultline
