#include <deque>

#include "apps/compare/entries.hpp"
#include "apps/compare/page.hpp"
#include "apps/compare/results.hpp"
#include "apps/options/outputs.hpp"
#include "apps/runs/search_run.hpp"
#include "apps/runs/training_run.hpp"
#include "data/error.hpp"
#include "data/lock.hpp"
#include "data/text.hpp"

namespace faultline::apps {
namespace {

constexpr std::array kResultFiles{"compare.json", "methods.csv", "runs.csv", "report.html"};

/// A search with a console of its own, so that its report holds only its own warnings.
struct Heat {
  Heat(Testbed& testbed, const Arguments& arguments, Console shared)
      : folder{arguments.path("output")},
        console(std::move(shared)),
        search(arguments.operands().size() == 1 ? "fuzz" : "diff", testbed, arguments, console) {}

  RunFolder folder;
  Console console;
  SearchRun search;
};

/// For several models: on the last that has neurons, if any. One model's runs measure their own.
std::unique_ptr<CoverageMeter> shared_meter(const Testbed& testbed, const Arguments& arguments,
                                            Console& console) {
  const auto& [dataset, models] = testbed.inputs();
  for (std::size_t i = models.size(); models.size() > 1 && i-- > 0;) {
    if (const auto targets = targets_of({models[i]}, testbed.shape())) {
      console.note(fmt::format("Coverage is measured on {}.", models[i].title));
      return std::make_unique<CoverageMeter>(targets->graphs[0], models[i].title, testbed.shape(),
                                             dataset, arguments);
    }
  }
  return nullptr;
}

std::string verdict_on(const Json& methods, const data::Budget& budget) {
  const Json& best = *std::ranges::max_element(methods, {}, [](const Json& entry) {
    return std::pair(entry["reliable"].get<bool>(),
                     entry["mean"]["findings"]["value"].get<double>());
  });
  const std::string limit = (budget.count ? data::with_commas(*budget.count) + " queries" : "") +
                            (budget.count && budget.seconds ? " or " : "") +
                            (budget.seconds ? duration(*budget.seconds) : "");
  const std::size_t seeds = best["runs"].size();
  return fmt::format(
      "In {}, over {} {}, {}.{}", limit, seeds, seeds == 1 ? "seed" : "seeds",
      best["mean"]["findings"]["value"] == 0 ? "no method found anything"
                                             : best["name"].get<std::string>() + " found the most",
      std::ranges::all_of(methods, [](const Json& entry) { return entry["reliable"] == true; })
          ? ""
          : " Counts that are marked unreliable come from a weak generator or referee, and rank "
            "last.");
}

Exit run_compare(const Arguments& arguments, Console& console) {
  const Path folder = arguments.path("output");
  const data::Lock lock(folder, data::Lock::Kind::folder);
  const int repeats = arguments.size("repeats", 3, 1, 1000);
  claim_folder(folder, arguments);
  for (const char* name : kResultFiles) claim(folder / name, arguments);
  const Path own_generator = RunFolder{folder}.generator();
  if (!arguments.has("generator")) claim_generator(own_generator, arguments);
  Testbed testbed(arguments, operand_cards(arguments), own_generator, console);
  const std::vector<Entry> entries = read_entries(arguments, testbed, console);

  // Seed by seed, so that an interruption leaves the methods level.
  std::deque<Heat> heats;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    for (Entry entry : entries) {
      const std::string seed = std::to_string(seed_of(arguments) + repeat);
      entry.arguments.set("seed", seed);
      entry.arguments.set("output", folder / (entry.folder_name() + "-" + seed));
      heats.emplace_back(testbed, entry.arguments, console);
    }
  }
  const data::Budget budget = heats[0].search.plan().budget;
  gan::TrainOptions training = read_training_options(arguments);
  training.budget = {arguments.count("train-steps"), arguments.seconds("train-time")};
  training.referee_only = std::ranges::none_of(
      heats, [](const Heat& heat) { return heat.search.plan().method->needs_generator(); });
  testbed.prepare(training);
  testbed.measurement();
  testbed.meter();
  const std::unique_ptr<CoverageMeter> meter = shared_meter(testbed, arguments, console);

  std::exception_ptr failure;
  std::vector<Contestant> contestants;
  std::vector<std::string> warnings = console.warnings();
  for (std::size_t i = 0; !heats.empty() && !console.stop_requested(); ++i, heats.pop_front()) {
    const std::size_t place = i % entries.size();
    console.say(fmt::format("Run {} of {}: {}", i + 1, i + heats.size(), entries[place].name));
    Json summary;
    try {
      summary = heats.front().search.perform({});
    } catch (const InputError&) {
      if (contestants.empty()) throw;
      failure = std::current_exception();
      warnings.push_back(fmt::format("It stopped early, on an error in {}.", entries[place].name));
      break;
    }
    if (summary["interrupted"] == true) break;
    summary["report"] = heats.front().folder.report();
    const data::Findings findings = data::load_findings(heats.front().folder.findings());
    if (place == contestants.size()) contestants.push_back({.name = entries[place].name});
    contestants[place].add(
        summary, meter ? meter->measure(findings.images.view()) : recorded(summary, "/coverage"),
        findings);
    for (const std::string& warning : heats.front().console.warnings()) {
      if (std::ranges::count(warnings, warning) == 0) warnings.push_back(warning);
    }
  }
  if (contestants.empty()) {
    console.result("Interrupted before any run was complete.\n", {{"interrupted", true}});
    return kInterrupted;
  }

  Json result{
      {"format_version", 1}, {"models", Json::array()}, {"methods", standings(contestants)}};
  for (const oracle::Model& model : testbed.inputs().models)
    result["models"].push_back(model.title);
  result.update({{"verdict", verdict_on(result["methods"], budget)},
                 {"labels", "model-labelled"},
                 {"interrupted", console.stop_requested()},
                 {"warnings", warnings},
                 {"report", folder / "report.html"}});
  data::write_file(folder / "compare.json", to_text(with_stored_paths(result, folder)));
  data::write_file(folder / "methods.csv", methods_csv(result["methods"]));
  data::write_file(folder / "runs.csv", runs_csv(result["methods"]));
  data::write_file(folder / "report.html",
                   comparison_page(result, contestants, testbed.inputs().dataset.class_names));
  if (failure) std::rethrow_exception(failure);
  console.result(
      fmt::format("{}\n{}\nReport: {}\n", table(standings_rows(result["methods"])),
                  result["verdict"].get<std::string>(), (folder / "report.html").native()),
      result);
  return console.stop_requested() ? kInterrupted : kDone;
}

}  // namespace

Command compare_command() {
  return {
      "compare",
      "MODEL... --data D [--generator gen.h5] [--methods A,B] -o FOLDER",
      "Run several methods at equal time or queries, under one referee.",
      1,
      kMostTestedModels,
      joined({output_options("FOLDER", "For the tables, the report and each run."),
              {{"methods", "LIST",
                "Such as default,deepxplore:light,pgd:epsilon=0.1,my.ini (all that suit). It "
                "may be repeated.",
                true},
               {"repeats", "N", "Runs of each method, with seeds from --seed on (3)."},
               {"time", "TIME", "Budget for each run, such as 90s."},
               {"train-time", "TIME", "Without --generator: the training's budget in time."}},
              without(search_options(2, ""),
                      {"output", "force", "method", "time", "wrong", "train-time"}),
              without(fuzzer_options(), {"variant"}),
              coverage_options(),
              training_options(),
              tuning_options()}),
      run_compare,
      {"old.onnx new.onnx --data images --methods default,augment,drfuzz --time 1m -o methods"}};
}

}  // namespace faultline::apps
