#include "engine/runs/run_writer.hpp"

#include "data/results/json.hpp"
#include "engine/report/sentences.hpp"
#include "engine/runs/machine.hpp"
#include "oracle/scores/intervals.hpp"

namespace faultline {

namespace {

constexpr std::size_t kMostRewrittenBytes = 4 << 20;

void count_findings(const search::Evaluator& evaluator, RunResult& summary) {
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

void add_paper_counts(search::Counts counts, RunResult& summary) {
  for (std::size_t i = 0; summary.paper && i < std::min(counts.size(), summary.paper->size());
       ++i) {
    // A resumed fuzzer does not know which faults it had met, so its unique ones cannot be added.
    auto& [name, count] = counts[i];
    const std::int64_t before = (*summary.paper)[i].second;
    count = name == "failures" ? before + count : std::max(before, count);
  }
  if (!counts.empty()) summary.paper = std::move(counts);
}

RunResult summary_of(const RunWriter& run, bool interrupted) {
  RunResult summary = run.start;
  count_findings(run.evaluator, summary);
  summary.weaknesses = run.weaknesses.list;
  summary.undecided = run.weaknesses.undecided;
  summary.tolerated = run.weaknesses.tolerated;
  summary.weakness_search = run.weaknesses.search;
  add_paper_counts(run.method.paper_counts(), summary);
  if (run.keeps_unvetted) summary.unvetted = run.evaluator.unvetted().size();
  summary.gradient_passes += run.method.gradient_passes();
  summary.interrupted = interrupted;
  summary.notes = run.job.notes();
  summary.warnings = run.job.warnings();
  if (exists(run.folder.review())) {
    data::ReviewedFindings reviewed{run.evaluator.findings().slice(), {}, summary.reliable};
    reviewed.review = data::read_review(data::open_stream(run.folder.review()), reviewed.findings);
    if (!reviewed.review.empty()) add_review(summary, reviewed);
  }
  summary.verdict = verdict_of(summary);
  static_cast<Machine&>(summary) = this_machine();
  return summary;
}

void save_whole(RunWriter& run, Packing packing) {
  if (run.keeps_unvetted) run.evaluator.unvetted().save(run.folder.unvetted(), packing);
  run.evaluator.findings().save(run.folder.findings(), packing);
  data::remove_appended_findings(run.folder.findings());
  run.saved = run.evaluator.findings().size();
  save_result(summary_of(run, true), run.folder.summary());
}

}  // namespace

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

void RunWriter::begin() {
  if (!is_resumed) {
    // In this order, no summary ever stands beside another run's findings.
    for (const Path& path : {folder.findings(), folder.summary(), folder.unvetted(),
                             folder.foreign_samples(), folder.weaknesses()})
      std::filesystem::remove(path);
    data::remove_appended_findings(folder.findings());
    for (const Path& path : folder.journals()) std::filesystem::remove(path);
    for (std::size_t i = 0; i < models.size(); ++i) std::filesystem::remove(folder.card(i));
    if (is_own_work(folder.gate())) folder.remove_verdict();
    folder.set_review_aside(job);
  }
  if (weaknesses.search) data::save_weakness_images(weaknesses.images, folder.weaknesses());
  // The findings come first, since they show that the cards beside them are ours.
  save_whole(*this, Packing::quick);
  for (std::size_t i = 0; i < models.size(); ++i) models[i].save_card(folder.card(i));
  for (const Path& path : {folder.report(), folder.gallery()}) std::filesystem::remove(path);
}

void RunWriter::save() {
  const bool is_large = evaluator.findings().pixel_bytes() > kMostRewrittenBytes;
  if (keeps_unvetted || !is_large) return save_whole(*this, Packing::quick);
  data::append_findings(evaluator.findings().slice(saved), saved, folder.findings());
  saved = evaluator.findings().size();
  save_result(summary_of(*this, true), folder.summary());
}

void RunWriter::end_search() {
  search_seconds = evaluator.seconds();
  // Photographs hardly compress.
  save_whole(*this, evaluator.findings().shape().is_large() ? Packing::quick : Packing::small);
}

RunResult RunWriter::finish(bool interrupted, const std::optional<Scores>& scores,
                            const std::optional<CoverageInfo>& coverage,
                            data::Gallery gallery) const {
  RunResult summary = summary_of(*this, interrupted);
  summary.seconds = search_seconds;
  summary.scores = scores;
  summary.coverage = coverage;
  summary.report = folder.report();

  gallery.unrealistic = evaluator.dropped(search::Outcome::unrealistic);
  gallery.unlabelled = evaluator.dropped(search::Outcome::unlabelled);
  gallery.near_duplicates = evaluator.dropped(search::Outcome::near_duplicate);
  data::save_gallery(gallery, folder.gallery());
  folder.draw_report(summary, evaluator.findings());
  static_cast<Machine&>(summary) = this_machine();
  save_result(summary, folder.summary());
  if (!interrupted) std::filesystem::remove(folder.answers());
  return summary;
}

}  // namespace faultline
