// The options of the commands that search.
#include <fmt/ranges.h>

#include "engine/options/groups.hpp"
#include "engine/options/tables.hpp"
#include "search/methods.hpp"

namespace faultline {
namespace {

/// What all the commands that search have.
Options search_table(SearchOptions& options, const std::string& value, const std::string& help) {
  const Options training_budget{
      {"train-steps",
       &options.training.budget.count,
       "N",
       "Without --generator: the budget in steps for training one, or the camera.",
       {1}},
      {"train-time", &options.training.budget.seconds, "TIME",
       "Its budget in time (in diff and fuzz, two thirds of --time)."}};
  return joined(
      {data_options(options.data),
       output_options(options.output, value, help),
       resume_options(options.output),
       grouped("Output", {{"show-sources", &options.show_sources, "",
                           "In the report, show real training images beside their edits."}}),
       generator_options(options.generator),
       grouped("Generator", training_budget),
       method_options(options.method),
       grouped("Referee", {{"backbone", &options.referee.backbone, "MODEL",
                            "For photographs: the referee's pretrained network, as hf:ORG/NAME or "
                            "a folder; or none."}}),
       referee_options(options.referee),
       training_options(options.training),
       {seed_option(options.seed)}});
}

Options run_table(SearchOptions& options, std::size_t models, const std::string& usual_method) {
  const Options own{
      {"method", &options.method.name, "NAME",
       fmt::format("One of: {} (edits for photographs; else {}). diffgan and fuzzgan are "
                   "the papers' searches of the GAN alone.",
                   fmt::join(search::method_names(models), ", "), usual_method)},
      {"queries",
       &options.budget.count,
       "N",
       "Budget in images run through the models; repeatable (50,000; 5,000 photographs).",
       {1}},
      {"time", &options.budget.seconds, "TIME", "Budget for the whole command, such as 90s."}};
  const Options weaknesses{
      {"edit-queries", &options.weaknesses.queries, "N",
       "A further budget, to search for weaknesses; 0 for none (--queries, up to 100,000)."},
      {"min-drop",
       &options.weaknesses.least_drop,
       "SHARE",
       "The lost accuracy that a weakness must surely exceed (by --change).",
       {0, 1}}};
  return joined(
      {grouped("Search", own), field_options(options.field), edit_options(options.weaknesses),
       grouped("Weaknesses", weaknesses),
       search_table(options, "RUN", "The folder for the findings, the summary and the report.")});
}

}  // namespace

Options diff_table(SearchOptions& options) {
  return joined(
      {run_table(options, 2, "nsga2, or anchored when the generator is weak"),
       grouped("Search",
               {{"wrong",
                 &options.method.wrong,
                 "N",
                 "Have nsga2, anchored or edits seek only the faults of model 1, or of model 2.",
                 {1, kMostTestedModels}}})});
}

Options fuzz_table(SearchOptions& options) {
  const Options goals{{"coverage-goal",
                       &options.method.coverage_goal,
                       "SHARE",
                       "Stop fuzzgan when the findings cover this share of the neurons.",
                       {0, 1}},
                      {"max-findings",
                       &options.method.max_findings,
                       "N",
                       "Stop fuzzgan at so many findings.",
                       {1}}};
  return joined({run_table(options, 1, "nsga2, or fuzzgan for a goal"), grouped("Search", goals),
                 coverage_options(options.coverage)});
}

Options gate_table(GateOptions& options) {
  const Options own{
      {"queries",
       &options.search.budget.count,
       "N",
       "Budget of the search for weaknesses (100,000; for large images 20,000), and of the two "
       "with a generator (40,000).",
       {2}},
      {"time", &options.search.budget.seconds, "TIME",
       "Make fewer queries, if those would take longer."},
      {"max-drop",
       &options.search.weaknesses.least_drop,
       "SHARE",
       "The accuracy that the candidate may lose in a weakness (by --change).",
       {0, 1}},
      {"suite", &options.suites, "SET", "A saved run or set, on which nothing may get worse."},
      {"waivers", &options.waivers, "FILE.csv",
       "Mistakes to accept, with the columns label, answer and perhaps conditions."},
      {"tolerance",
       &options.tolerance,
       "SHARE",
       "Accuracy on real images that the candidate may lose (by --change).",
       {0, 1}},
      {"suite-tolerance",
       &options.suite_tolerance,
       "SHARE",
       "The share of a suite that may get worse.",
       {0, 1}},
      {"max-ratio",
       &options.max_ratio,
       "R",
       "Regressions that the search may find for each fix.",
       {0, 1e6}}};
  Options shared = without(search_table(options.search, "FOLDER",
                                        "For report.html, junit.xml, summary.md and gate.json."),
                           {"variant", "black-box", "backbone"});
  for (const Option& unused : joined({fuzzer_options(options.search.method.fuzzer),
                                      tuning_options(options.search.method.tuning)}))
    shared = without(shared, {unused.name});
  return joined({grouped("Gate", own), field_options(options.search.field),
                 edit_options(options.search.weaknesses), shared});
}

Options compare_table(CompareOptions& options) {
  const Options own{
      {"repeats",
       &options.repeats,
       "N",
       "Runs of each method, with seeds from --seed on.",
       {1, 1000}},
      {"queries",
       &options.search.budget.count,
       "N",
       "Budget of each run in queries (50,000).",
       {1}},
      {"time", &options.search.budget.seconds, "TIME", "Budget of each run in time, such as 90s."}};
  return joined(
      {grouped("Comparison", own),
       without(search_table(options.search, "FOLDER", "For the tables, the report and each run."),
               {"variant", "resume"}),
       coverage_options(options.search.coverage)});
}

}  // namespace faultline
