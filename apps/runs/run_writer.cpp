#include "apps/runs/run_writer.hpp"

#include "apps/figures/scores.hpp"
#include "apps/figures/summary.hpp"
#include "apps/report/report.hpp"
#include "apps/runs/training_run.hpp"

namespace faultline::apps {
namespace {

Json summary_of(const RunWriter& run, bool interrupted) {
  Json summary = campaign_json(run.campaign);
  if (run.keeps_unvetted) summary["unvetted"] = run.campaign.unvetted().records.size();
  for (const auto& [name, count] : run.method.paper_counts()) {
    // A resumed fuzzer does not know which faults it had met, so its unique ones cannot be added.
    const auto before =
        static_cast<std::int64_t>(run.earlier ? run.earlier->number("/paper/" + name) : 0);
    summary["paper"][name] = name == "failures" ? before + count : std::max(before, count);
  }
  summary.update(run.context);
  summary["gradient_passes"] =
      run.context.at("gradient_passes").get<std::int64_t>() + run.method.gradient_passes();
  summary.update({{"interrupted", interrupted},
                  {"notes", run.console.notes()},
                  {"warnings", run.console.warnings()}});
  if (exists(run.folder.review())) {
    data::ReviewedFindings reviewed{run.campaign.findings(), {}, summary.at("reliable")};
    reviewed.review = data::read_review(data::open_stream(run.folder.review()), reviewed.findings);
    if (!reviewed.review.empty()) add_review(summary, reviewed);
  }
  summary["verdict"] = verdict_of(summary);
  summary.update(machine_json());
  return summary;
}

}  // namespace

void RunWriter::begin() const {
  if (!earlier) {
    // In this order, no summary ever stands beside another run's findings.
    for (const Path& path :
         {folder.findings(), folder.summary(), folder.unvetted(), folder.foreign_samples()})
      std::filesystem::remove(path);
    for (const Path& path : folder.journals()) std::filesystem::remove(path);
    for (std::size_t i = 0; i < testbed.inputs().models.size(); ++i)
      std::filesystem::remove(folder.card(i));
    folder.set_review_aside(console);
  }
  // The findings come first, since they show that the cards beside them are ours.
  save();
  const std::vector<oracle::Model>& models = testbed.inputs().models;
  for (std::size_t i = 0; i < models.size(); ++i) models[i].save_card(folder.card(i));
  if (testbed.draws_with_foreign())
    save_grid(testbed.file()->require_generator(""), folder.foreign_samples(), 0);
  std::filesystem::remove(folder.report());
}

void RunWriter::save(data::Packing packing) const {
  if (keeps_unvetted) data::save_findings(campaign.unvetted(), folder.unvetted(), packing);
  data::save_findings(campaign.findings(), folder.findings(), packing);
  data::write_file(folder.summary(),
                   to_text(with_stored_paths(summary_of(*this, true), folder.path)));
}

Json RunWriter::finish(bool interrupted) const {
  const double search_seconds = campaign.seconds();
  save(data::Packing::small);
  const Json& measurement = testbed.measurement();
  Json summary = summary_of(*this, interrupted);
  summary["seconds"] = search_seconds;
  summary.update(measurement);
  summary["scores"] = findings_scores(campaign.findings(), testbed.referee(),
                                      {testbed.inputs().dataset.measuring(), testbed.real()});
  if (const CoverageMeter* meter = testbed.meter())
    summary["coverage"] = meter->measure(campaign.findings());
  summary["report"] = folder.report();
  data::write_file(folder.report(),
                   report_page(summary, campaign, shows_sources ? &testbed.real() : nullptr));
  summary = with_stored_paths(summary, folder.path);
  summary.update(machine_json());
  data::write_file(folder.summary(), to_text(summary));
  return summary;
}

}  // namespace faultline::apps
