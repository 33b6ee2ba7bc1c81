#include <fmt/format.h>

#include "apps/cli/command.hpp"
#include "apps/figures/summary.hpp"
#include "apps/options/inputs.hpp"
#include "apps/options/outputs.hpp"
#include "apps/report/report.hpp"
#include "apps/report/review_page.hpp"
#include "apps/runs/run_folder.hpp"
#include "data/error.hpp"
#include "data/text.hpp"

namespace faultline::apps {
namespace {

constexpr int kSample = 100;

Exit take_answers(const RunFolder& folder, data::ReviewedFindings run, const Path& path,
                  Console& console) {
  const data::Review answers = data::read_review(data::open_stream(path), run.findings);
  if (answers.empty())
    throw InputError(path, "it holds no answers", "Label some images before you save.");
  for (const auto& [row, answer] : answers) run.review[row] = answer;
  Json summary = folder.read_summary();
  add_review(summary, run);
  summary["verdict"] = verdict_of(summary);
  data::write_file(folder.review(), data::review_text(run.review, run.findings));
  data::write_file(folder.summary(), to_text(summary));
  if (is_own_work(folder.report())) {
    data::write_file(
        folder.report(),
        with_review(data::read_start(folder.report(), std::filesystem::file_size(folder.report())),
                    summary));
  }
  console.result(review_sentence(summary["review"]) +
                     (run.is_reliable() ? "\n"
                                        : " The run is unreliable, so only findings that a person "
                                          "labelled are learnt from.\n"),
                 summary["review"]);
  return kDone;
}

Exit run_review(const Arguments& arguments, Console& console) {
  const RunFolder folder = RunFolder::existing(arguments.operands()[0]);
  const data::ReviewedFindings run = folder.read_findings();
  if (arguments.has("answers"))
    return take_answers(folder, run, arguments.path("answers"), console);
  const std::size_t count = run.findings.records.size();
  std::vector<std::size_t> rows = data::Random(seed_of(arguments)).choose(count, count);
  std::erase_if(rows, [&](std::size_t row) { return run.review.contains(row); });
  rows.resize(std::min<std::size_t>(rows.size(), arguments.size("count", kSample, 1, 100'000)));
  if (rows.empty())
    throw InputError(folder.path, "it has no findings that are still to be reviewed",
                     "Give another run.");
  // The page in the run holds no answers, so it can always be made again.
  const Path path =
      arguments.has("output") ? output_file(arguments, {".html"}) : folder.review_page();
  if (!is_own_work(path)) claim(path, arguments);
  data::write_file(path, review_page(run.findings, rows));
  console.result(fmt::format("Wrote {} random findings to {}. Open it in a browser, label them, "
                             "and give the saved file to --answers.\n",
                             data::with_commas(std::ssize(rows)), path.native()),
                 {{"output", path}, {"images", rows.size()}});
  return kDone;
}

}  // namespace

Command review_command() {
  return {"review",
          "RUN [--answers answers.csv]",
          "Have a person label a sample of findings, and take the answers back.",
          1,
          1,
          joined({{{"count,n", "N", "How many findings to show (100)."},
                   {"answers", "FILE", "Take in the answers that the page saved."}},
                  output_options("FILE", "The page (RUN/review.html).")}),
          run_review,
          {"run", "run --answers answers.csv"}};
}

}  // namespace faultline::apps
