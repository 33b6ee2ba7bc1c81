#include <fmt/ranges.h>

#include <deque>
#include <set>

#include "core/lock.hpp"
#include "core/text.hpp"
#include "data/results/findings.hpp"
#include "data/results/json.hpp"
#include "engine/engine.hpp"
#include "engine/job.hpp"
#include "engine/options/option.hpp"
#include "engine/options/tables.hpp"
#include "engine/options/training.hpp"
#include "engine/report/pages.hpp"
#include "engine/report/sentences.hpp"
#include "engine/runs/outputs.hpp"
#include "engine/runs/run_folder.hpp"
#include "engine/runs/search_run.hpp"
#include "engine/runs/testbed.hpp"
#include "engine/runs/training_run.hpp"
#include "gan/training.hpp"
#include "oracle/coverage/meter.hpp"
#include "oracle/models/model.hpp"
#include "ranking/methods.hpp"
#include "search/methods.hpp"

namespace faultline {

namespace {

constexpr std::array kComparisonFiles{"compare.json", "methods.csv", "runs.csv", "report.html"};

/// A search with a job of its own, so that its report holds only its own warnings.
struct PendingRun {
  PendingRun(Testbed& testbed, const SearchOptions& options, Job shared)
      : folder{options.output.path},
        job(std::move(shared)),
        search(options.models.size() == 1 ? "fuzz" : "diff", testbed, options, job) {}

  RunFolder folder;
  Job job;
  SearchRun search;
};

std::vector<ComparedMethod> suitable_methods(const SearchOptions& shared, Testbed& testbed,
                                             Job& job) {
  bool white_box = !shared.method.black_box;
  try {
    if (white_box) testbed.require_graphs("it has no gradients");
  } catch (const InputError&) {
    white_box = false;
  }
  const GeneratorSetup* generator = testbed.generator();
  std::vector<ComparedMethod> methods;
  std::vector<std::string> left_out;
  for (const std::string& name : search::method_names(shared.models.size())) {
    const search::MethodEntry& entry = search::method_named(name, shared.models.size());
    const bool suits =
        (white_box || entry.needs.empty()) &&
        (name != "fuzzgan" || (white_box && (generator == nullptr || !generator->is_foreign()))) &&
        (generator == nullptr || generator->can_generate() || !entry.needs_generator()) &&
        (name != "anchored" || shared.method.pose != "none");
    if (!suits) {
      left_out.push_back(name);
      continue;
    }
    MethodOptions& method = methods.emplace_back(ComparedMethod{name, shared.method}).method;
    method.name = name;
    if (entry.source != search::Source::seeds) method.fuzzer = {};
  }
  if (!left_out.empty())
    job.note(fmt::format("Left out, for want of gradients, neurons, poses or a generator: {}.",
                         fmt::join(left_out, ", ")));
  return methods;
}

std::string as_folder_name(std::string name) {
  std::ranges::replace_if(
      name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-' && c != '.'; }, '_');
  return name;
}

/// Seed by seed, so that an interruption leaves the methods level.
std::deque<PendingRun> plan_runs(const CompareOptions& options,
                                 const std::vector<ComparedMethod>& methods, Testbed& testbed,
                                 const Job& job) {
  std::deque<PendingRun> runs;
  std::set<Path> folders;
  for (int repeat = 0; repeat < options.repeats; ++repeat) {
    for (const ComparedMethod& method : methods) {
      SearchOptions own = options.search;
      own.method = method.method;
      own.training = method.training.value_or(own.training);
      own.seed += repeat;
      own.output.resume = false;
      own.output.path /= fmt::format("{}-{}", as_folder_name(method.name), own.seed);
      validate(own, own.models.size() == 1 ? fuzz_table : diff_table);
      if (!folders.insert(own.output.path).second)
        throw InputError("--methods", quote(method.name) + " is given twice",
                         "Keep one of them, or give the presets different file names.");
      runs.emplace_back(testbed, own, job);
    }
  }
  return runs;
}

void write_comparison(CompareResult& result, const Budget& budget, const Path& folder) {
  ranking::add_statistics(result.methods);
  result.verdict = verdict_of(result, budget);
  result.report = folder / "report.html";
  save_result(result, folder / "compare.json");
  write_file(folder / "methods.csv", ranking::methods_csv(result));
  write_file(folder / "runs.csv", ranking::runs_csv(result));
  write_file(folder / "report.html", compare_page(result, folder));
}

}  // namespace

CompareResult compare(const CompareOptions& options, const Context& context) {
  validate(options, compare_table);
  Job job("compare", context, {options, compare_table});
  const SearchOptions& shared = options.search;
  const Path folder = job.required(shared.output.path, "output");
  const Lock lock(folder, Lock::Kind::folder);
  const Outputs outputs(job, shared.output);
  outputs.claim_folder(folder);
  for (const char* name : kComparisonFiles) outputs.claim(folder / name);
  const Path own_generator = RunFolder{folder}.generator();
  if (shared.generator.path.empty()) claim_generator(own_generator, outputs);

  Testbed testbed(shared, open_inputs(shared, job.cards(shared.models, 1, kMostTestedModels), job),
                  own_generator, job);
  const std::vector<ComparedMethod> methods =
      options.methods.empty() ? suitable_methods(shared, testbed, job) : options.methods;
  std::deque<PendingRun> runs = plan_runs(options, methods, testbed, job);
  const Budget budget = runs[0].search.plan().budget;
  // The referee is shared, so its time is no run's.
  RefereeRequest request{.training = gan_training(shared.training, shared.output, shared.seed),
                         .most_sources = runs[0].search.plan().referee_request(0).most_sources};
  request.training.referee_only = std::ranges::none_of(
      runs, [](const PendingRun& run) { return run.search.plan().method->needs_generator(); });
  testbed.prepare_referee(request);
  const Named<Share> mistakes_seen = shares_seen(testbed.measurement().models);
  const oracle::CoverageMeter* meter = testbed.meter();

  CompareResult result{.warnings = job.warnings(), .mistakes_seen = mistakes_seen};
  for (const oracle::Model& model : testbed.inputs().models) result.models.push_back(model.title);
  for (std::size_t i = 0; !runs.empty() && !job.stop_requested(); ++i, runs.pop_front()) {
    PendingRun& run = runs.front();
    const std::size_t place = i % methods.size();
    job.say(fmt::format("Run {} of {}: {}", i + 1, i + runs.size(), methods[place].name));
    RunResult summary;
    try {
      summary = perform_search(run.search, run.job);
    } catch (const InputError&) {
      result.warnings.push_back(
          fmt::format("It stopped early, on an error in {}.", methods[place].name));
      if (!result.methods.empty()) write_comparison(result, budget, folder);
      throw;
    }
    if (summary.interrupted) break;
    // One model's runs measure their own.
    if (meter != nullptr && !summary.coverage)
      summary.coverage =
          meter->measure(data::ImageSet{data::load_findings(run.folder.findings()).images}, job);
    if (place == result.methods.size()) result.methods.push_back({.name = methods[place].name});
    result.methods[place].runs.push_back(
        ranking::compared_run(summary, run.folder.name(), summary.coverage));
    for (const std::string& warning : run.job.warnings()) {
      if (std::ranges::count(result.warnings, warning) == 0) result.warnings.push_back(warning);
    }
  }
  result.interrupted = job.stop_requested();
  if (!result.methods.empty()) write_comparison(result, budget, folder);
  return result;
}

}  // namespace faultline
