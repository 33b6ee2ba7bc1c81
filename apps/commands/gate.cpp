#include "apps/gate/checks.hpp"
#include "apps/gate/outputs.hpp"
#include "apps/options/classes.hpp"
#include "apps/options/outputs.hpp"
#include "apps/runs/search_run.hpp"
#include "data/error.hpp"
#include "data/lock.hpp"
#include "data/sets.hpp"
#include "data/text.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline::apps {
namespace {

constexpr std::int64_t kDefaultQueries = 40'000;
constexpr std::int64_t kFewestQueries = 4000;
constexpr double kMostRatio = 2;
constexpr std::array kVerdictFiles{"gate.json", "junit.xml", "summary.md"};

Tally tally_of(const data::ImageSet& set, const std::vector<oracle::Model>& models,
               const Waivers& waivers) {
  const Matrix reference = models[0].log_probabilities(set.images);
  const Matrix candidate = models[1].log_probabilities(set.images);
  Tally tally;
  for (Index row = 0; row < reference.rows(); ++row) {
    // A candidate that ties where the reference is decided has lost something.
    if (!oracle::is_tie(reference, row))
      tally.add(set.labels[row], top_class(reference, row), top_class(candidate, row), waivers);
  }
  return tally;
}

data::ImageSet load_suite(const Path& path, const data::Dataset& real, const Arguments& arguments,
                          Console& console) {
  if (const auto folder = RunFolder::at(path)) {
    const data::ReviewedFindings run = folder->read_findings();
    return as_classes_of(run.select(run.usable_rows()), run.findings.class_names, real, path);
  }
  const data::Dataset suite = load_set(path, arguments, console);
  data::ImageSet all{{suite.shape(), {}}, {}};
  for (const auto& [split, part] : suite.splits) data::append(all, part);
  return as_classes_of(std::move(all), suite.class_names, real, path);
}

/// The options of a search for the second model's faults. Only the models' order and the folder
/// differ between the two directions.
Arguments directed(Arguments arguments, bool for_regressions, std::int64_t queries) {
  arguments.set("output", arguments.path("output") / (for_regressions ? "regressions" : "fixes"));
  arguments.set("queries", std::to_string(queries / 2));
  arguments.set("wrong", "2");
  arguments.set("black-box", "true");
  return arguments;
}

std::vector<std::string> doubts_about(const Json& search, const oracle::Calibration& referee,
                                      std::int64_t queries) {
  std::vector<std::string> doubts;
  if (search["reliable"] == false || gan::is_weak(referee))
    doubts.emplace_back("The generator or the referee is too weak to vouch for findings.");
  if (search["uses_generator"] == true && search["generator"]["collapsed"] == true)
    doubts.emplace_back(
        "The generator misses much of the real variety, so a search would miss faults.");
  if (search["uses_generator"] == true && !search["generator"]["tuning"].is_null())
    doubts.emplace_back(
        "The generator was tuned for particular models, so the effort is not even. Give a plain "
        "one.");
  if (queries < kFewestQueries)
    doubts.push_back(
        fmt::format("A verdict needs at least {} queries.", data::with_commas(kFewestQueries)));
  return doubts;
}

Json result_json(const std::vector<Check>& checks, const std::vector<oracle::Model>& models,
                 const Console& console) {
  const auto name_of = [](GateVerdict verdict) {
    return kGateVerdictNames.at(static_cast<std::size_t>(verdict));
  };
  Json result{{"verdict", name_of(std::ranges::max(checks, {}, &Check::verdict).verdict)},
              {"reference", models[0].title},
              {"candidate", models[1].title}};
  for (const Check& check : checks) {
    result["checks"].push_back(
        {{"name", check.name}, {"verdict", name_of(check.verdict)}, {"reason", check.reason}});
    result["checks"].back().update(check.figures);
  }
  result["warnings"] = console.warnings();
  return result;
}

Exit run_gate(const Arguments& arguments, Console& console) {
  const Path folder = arguments.path("output");
  const data::Lock lock(folder, data::Lock::Kind::folder);
  const std::int64_t queries = arguments.count("queries", 2).value_or(kDefaultQueries);
  const double tolerance = arguments.number("tolerance", 0, 1).value_or(0);
  const double suite_tolerance = arguments.number("suite-tolerance", 0, 1).value_or(0);
  const double most_ratio = arguments.number("max-ratio", 0, 1e6).value_or(kMostRatio);
  const Arguments forwards = directed(arguments, true, queries);
  const Arguments backwards = directed(arguments, false, queries);
  // An older verdict must not be taken for that of a gate that ends in an error.
  for (const char* name : kVerdictFiles) claim(folder / name, arguments);
  for (const char* name : kVerdictFiles) std::filesystem::remove(folder / name);
  Testbed testbed(arguments, operand_cards(arguments),
                  RunFolder{forwards.path("output")}.generator(), console);
  SearchRun regressions("gate", testbed, forwards, console);
  RunFolder{backwards.path("output")}.claim(arguments, 2, false);

  const auto& [real, models] = testbed.inputs();
  const Waivers waivers =
      arguments.has("waivers")
          ? read_waivers(data::open_stream(arguments.path("waivers")), real.class_names)
          : Waivers();
  std::vector<Check> checks{real_images_check(tally_of(real.measuring(), models, waivers),
                                              static_cast<int>(real.measuring().count()),
                                              tolerance)};
  for (const std::string& path : arguments.texts("suite")) {
    const data::ImageSet suite = load_suite(path, real, arguments, console);
    checks.push_back(suite_check(path, tally_of(suite, models, waivers),
                                 static_cast<int>(suite.count()), suite_tolerance));
  }

  const Json first = regressions.perform({});
  testbed.reverse_models();
  const Json second = console.stop_requested()
                          ? Json()
                          : SearchRun("gate", testbed, backwards, console).perform({});
  testbed.reverse_models();
  if (console.stop_requested()) {
    console.result("Interrupted, so there is no verdict.\n", {{"interrupted", true}});
    return kInterrupted;
  }
  Tally found;
  for (const Json* search : {&first, &second}) {
    for (const Json& kind : search->at("kinds")) {
      const int label = kind["label"];
      const int wrong = kind["predictions"][1];
      if (kind["predictions"][0] != label) continue;
      for (int i = 0; i < kind["count"]; ++i)
        found.add(label, search == &first ? label : wrong, search == &first ? wrong : label,
                  waivers);
    }
  }
  checks.push_back(
      search_check(found, most_ratio, doubts_about(first, testbed.referee().calibration, queries)));

  if (models[1].reading.columns != models[0].reading.columns && models[1].card.labels.empty()) {
    checks.push_back({"class order", GateVerdict::fail,
                      "The candidate numbers its classes otherwise than the reference. If that is "
                      "meant, state `labels` in its card.",
                      Json::object()});
  }
  if (models[1].scaling != models[0].scaling) {
    console.warn(fmt::format(
        "The candidate was fed {} and the reference {}. Check that production does the same.",
        models[1].scaling.describe(), models[0].scaling.describe()));
  }

  const Json result = result_json(checks, models, console);
  data::write_file(folder / "gate.json", to_text(result));
  data::write_file(folder / "junit.xml", junit_xml(result));
  data::write_file(folder / "summary.md", gate_markdown(result));
  std::string text;
  for (const Json& check : result["checks"])
    text += fmt::format("{}: {}. {}\n", check["name"].get<std::string>(),
                        check["verdict"].get<std::string>(), check["reason"].get<std::string>());
  console.result(
      fmt::format("{}\nVerdict: {}. The regressions are in {}\n", text,
                  result["verdict"].get<std::string>(), first["report"].get<std::string>()),
      result);
  return result["verdict"] == "pass"   ? kDone
         : result["verdict"] == "fail" ? kFailed
                                       : kInconclusive;
}

}  // namespace

Command gate_command() {
  return {
      "gate",
      "REFERENCE CANDIDATE --data D [--generator gen.h5] -o FOLDER",
      "Decide in CI whether a candidate may replace a reference model.",
      2,
      2,
      joined(
          {output_options("FOLDER", "For junit.xml, summary.md, gate.json and the two searches."),
           {{"queries", "N", "Budget of the two searches together (40,000)."},
            {"suite", "SET",
             "A saved run or set, on which nothing may get worse. It may be repeated.", true},
            {"waivers", "FILE.csv", "Confusions to accept, with the columns label and answer."},
            {"tolerance", "SHARE", "Accuracy on real images that the candidate may lose (0)."},
            {"suite-tolerance", "SHARE", "The share of a suite that may get worse (0)."},
            {"max-ratio", "R", "Regressions that the search may find for each fix (2)."}},
           without(search_options(2, "nsga2"), {"output", "force", "method", "queries", "time",
                                                "wrong", "black-box", "tune-steps", "tune-time"}),
           training_options()}),
      run_gate,
      {"old.onnx new.onnx --data images --generator gen.h5 --suite run -o verdict"}};
}

}  // namespace faultline::apps
