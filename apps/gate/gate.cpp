#include "apps/gate/gate.hpp"

#include "apps/figures/measurement.hpp"
#include "apps/gate/checks.hpp"
#include "apps/gate/outputs.hpp"
#include "apps/options/classes.hpp"
#include "apps/options/outputs.hpp"
#include "apps/runs/search_run.hpp"
#include "data/lock.hpp"
#include "data/sets.hpp"
#include "data/text.hpp"
#include "data/transforms.hpp"

namespace faultline::apps {
namespace {

constexpr std::int64_t kDefaultQueries = 40'000;
constexpr std::int64_t kFewestQueries = 4000;
constexpr double kMostRatio = 2;
constexpr std::size_t kJudgedPerClass = 100;
/// The first is written first, and shows that the others are ours.
constexpr std::array kVerdictFiles{"gate.json", "junit.xml", "summary.md"};

Tally tally_of(const data::ImageSet& set, const std::vector<oracle::Model>& models,
               const Waivers& waivers, Console& console) {
  std::vector<Matrix> answers;
  for (const oracle::Model& model : models)
    warn_of_missing_answers(model, answers.emplace_back(model.log_probabilities(set.images)),
                            console);
  return {oracle::answer_pairs(answers[0], answers[1], set.labels,
                               data::DuplicateGroups::of(set.images)),
          waivers};
}

/// Each search saw the models in its own order, and sought the faults of its second.
Tally tally_of_searches(const Json& regressions, const Json& fixes, const Waivers& waivers) {
  std::vector<oracle::AnswerPair> pairs;
  for (const Json* search : {&regressions, &fixes}) {
    for (const Json& kind : search->at("kinds")) {
      oracle::AnswerPair pair{kind["label"], kind["predictions"][0], kind["predictions"][1]};
      if (pair.first != pair.label) continue;
      if (search == &fixes) std::swap(pair.first, pair.second);
      pairs.insert(pairs.end(), kind["count"].get<std::size_t>(), pair);
    }
  }
  return {std::move(pairs), waivers};
}

data::ImageSet load_suite(const Path& path, const data::Dataset& real, const Arguments& arguments,
                          Console& console) {
  if (const auto folder = RunFolder::at(path)) {
    const data::ReviewedFindings run = folder->read_findings();
    return as_classes_of(run.select(run.trusted_rows()), run.findings.class_names, real, path);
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

std::vector<std::string> doubts_about(const Json& search, std::int64_t queries) {
  std::vector<std::string> doubts;
  if (search["reliable"] == false)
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

/// For each class that the reference can answer, unless all its mistakes are waived.
std::vector<ClassEvidence> evidence_by_class(const Testbed& testbed, const Json& regressions,
                                             const Json& fixes, const Waivers& waivers) {
  const auto& [dataset, models] = testbed.inputs();
  const auto members = dataset.measuring().rows_by_class(dataset.class_count());
  std::vector<ClassEvidence> classes;
  for (int label = 0; label < dataset.class_count(); ++label) {
    if (models[0].reading.columns[label] == oracle::kNoOutput || waivers.covering(label, kAnyClass))
      continue;
    std::vector<std::size_t> rows = data::Random(0).choose(kJudgedPerClass, members[label].size());
    for (std::size_t& row : rows) row = members[label][row];
    data::ImageSet some = dataset.measuring().select(rows);
    some.images = data::converted(some.images, testbed.shape());
    const auto queries = [&](const Json& search) {
      return search.at("class_queries").at(label).get<std::int64_t>();
    };
    classes.push_back({label, std::min(queries(regressions), queries(fixes)),
                       static_cast<int>(testbed.referee().confirmed_rows(some).size())});
  }
  return classes;
}

/// Each is listed only when it does not pass.
void add_interface_checks(const std::vector<oracle::Model>& models, std::vector<Check>& checks) {
  const auto add = [&](const char* name, GateVerdict verdict, const std::string& reason) {
    checks.push_back({name, verdict, reason, Json::object()});
  };
  const oracle::Model& reference = models[0];
  if (reference.unread_outputs > 0 &&
      (reference.card.labels.empty() || reference.card.guessed_labels)) {
    add("outputs", GateVerdict::inconclusive,
        "The reference has an output for which the data has no class, so that was not tested. Add "
        "its images, or state `labels` in the reference's card.");
  }
  if (reference.has_open_scaling) {
    add("preprocessing", GateVerdict::inconclusive,
        models[1].other_scaling +
            " The reference does as well with either, so both were fed the latter. State in the "
            "reference's card how it is deployed.");
  } else if (const std::string& cause = models[1].other_scaling; !cause.empty())
    add("preprocessing", GateVerdict::fail,
        cause + " If the change is meant, state it in the candidate's card, and not as `guessed`.");
  if (const std::string& cause = models[1].other_order; !cause.empty())
    add("class order", GateVerdict::fail,
        cause +
            " If the change is meant, state `labels` in the candidate's card, and not as "
            "`guessed`.");
}

/// A pass is worth only what was tried.
std::string what_was_tried(const data::Dataset& real, const Json& search, std::int64_t queries) {
  const Json& pose = search.at("settings").at("pose");
  std::string searched = search.at("uses_generator") == true ? "generated images" : "";
  if (pose.at("rotation") > 0) {
    searched = fmt::format(
        "real{} images that were turned by up to {:.0f} degrees, zoomed by {}, shifted by {}, and "
        "warped",
        searched.empty() ? "" : " and generated", pose.at("rotation").get<double>(),
        percent(pose.at("zoom"), 0), percent(pose.at("shift"), 0));
  }
  return fmt::format(
      "Tried: {} real images (split: {}{}), and {} queries of {}. Not tried, beyond what the data "
      "and the suites hold: "
      "blur, noise, light, contrast, colour, occlusion and compression. A fault that is confined "
      "to a few of the searched images can pass.",
      data::with_commas(std::ssize(real.measuring().labels)), data::name_of(real.measuring_split()),
      real.has_unseen_split() ? "" : ", on which the models may have been trained",
      data::with_commas(queries), searched);
}

Json result_json(const std::vector<Check>& checks, const std::vector<oracle::Model>& models) {
  const auto name_of = [](GateVerdict verdict) {
    return kGateVerdictNames.at(static_cast<std::size_t>(verdict));
  };
  Json result{{"format_version", 1},
              {"verdict", name_of(std::ranges::max(checks, {}, &Check::verdict).verdict)},
              {"reference", models[0].title},
              {"candidate", models[1].title}};
  for (const Check& check : checks) {
    result["checks"].push_back(
        {{"name", check.name}, {"verdict", name_of(check.verdict)}, {"reason", check.reason}});
    result["checks"].back().update(check.figures);
  }
  return result;
}

Exit announce(const Json& result, const Path& folder, Console& console) {
  data::write_file(folder / "gate.json", to_text(result));
  data::write_file(folder / "junit.xml", junit_xml(result));
  data::write_file(folder / "summary.md", gate_markdown(result));
  std::string text;
  for (const Json& check : result["checks"])
    text += fmt::format("{}: {}. {}\n", check["name"].get<std::string>(),
                        check["verdict"].get<std::string>(), check["reason"].get<std::string>());
  console.result(
      fmt::format("{}\n{}\n\nVerdict: {}. The regressions are in {}\n", text,
                  result["tried"].get<std::string>(), result["verdict"].get<std::string>(),
                  RunFolder{folder / "regressions"}.report().native()),
      result);
  return result["verdict"] == "pass"   ? kDone
         : result["verdict"] == "fail" ? kFailed
                                       : kInconclusive;
}

}  // namespace

Exit run_gate(const Arguments& arguments, Console& console) {
  const Path folder = arguments.path("output");
  claim_folder(folder, arguments);
  const data::Lock lock(folder, data::Lock::Kind::folder);
  const std::int64_t queries = arguments.count("queries", 2).value_or(kDefaultQueries);
  const double tolerance = arguments.number("tolerance", 0, 1).value_or(0);
  const double suite_tolerance = arguments.number("suite-tolerance", 0, 1).value_or(0);
  const double most_ratio = arguments.number("max-ratio", 0, 1e6).value_or(kMostRatio);
  Arguments forwards = directed(arguments, true, queries);
  Arguments backwards = directed(arguments, false, queries);
  // An older verdict must not be taken for that of a gate that ends in an error.
  for (const char* name : kVerdictFiles) claim(folder / name, arguments, folder / kVerdictFiles[0]);
  for (const char* name : kVerdictFiles) std::filesystem::remove(folder / name);
  Testbed testbed(arguments, operand_cards(arguments),
                  RunFolder{forwards.path("output")}.generator(), console,
                  oracle::Purpose::replacing);
  if (!testbed.can_draw()) forwards.set("method", "anchored");
  SearchRun regressions("gate", testbed, forwards, console);
  RunFolder{backwards.path("output")}.claim(arguments, 2, false);

  const auto& [real, models] = testbed.inputs();
  const ClassNames& names = real.class_names;
  const Waivers waivers = arguments.has("waivers")
                              ? read_waivers(data::open_stream(arguments.path("waivers")), names)
                              : Waivers();
  const Tally on_real = tally_of(real.measuring(), models, waivers, console);
  std::vector<Check> checks{real_images_check(on_real, names, tolerance)};
  for (const std::string& suite : arguments.texts("suite")) {
    const Path path = suite;
    checks.push_back(
        suite_check(path.is_absolute() ? data::last_name(path) : path.native(),
                    tally_of(load_suite(path, real, arguments, console), models, waivers, console),
                    names, suite_tolerance));
  }

  const Json first = regressions.perform({});
  Json second;
  if (!console.stop_requested()) {
    backwards.set("method", first.at("method"));
    testbed.reverse_models();
    second = SearchRun("gate", testbed, backwards, console).perform({});
    testbed.reverse_models();
  }
  if (console.stop_requested()) {
    console.result("Interrupted, so there is no verdict. The same command with --resume goes on.\n",
                   {{"interrupted", true}});
    return kInterrupted;
  }
  checks.push_back(search_check(tally_of_searches(first, second, waivers), names, most_ratio,
                                doubts_about(first, queries)));
  checks.push_back(
      classes_check(on_real, evidence_by_class(testbed, first, second, waivers), names, tolerance));
  add_interface_checks(models, checks);

  Json result = result_json(checks, models);
  result["tried"] = what_was_tried(
      real, first,
      first.at("queries").get<std::int64_t>() + second.at("queries").get<std::int64_t>());
  result["warnings"] = console.warnings();
  return announce(result, folder, console);
}

}  // namespace faultline::apps
