#include <fmt/format.h>

#include "core/lock.hpp"
#include "core/random.hpp"
#include "core/text.hpp"
#include "data/dataset.hpp"
#include "data/duplicates.hpp"
#include "data/results/review.hpp"
#include "data/sets.hpp"
#include "data/transforms.hpp"
#include "engine/engine.hpp"
#include "engine/figures/measurement.hpp"
#include "engine/figures/scores.hpp"
#include "engine/gate/checks.hpp"
#include "engine/gate/waivers.hpp"
#include "engine/inputs/classes.hpp"
#include "engine/inputs/inputs.hpp"
#include "engine/job.hpp"
#include "engine/options/option.hpp"
#include "engine/options/tables.hpp"
#include "engine/report/format.hpp"
#include "engine/report/pages.hpp"
#include "engine/results/json.hpp"
#include "engine/runs/outputs.hpp"
#include "engine/runs/run_folder.hpp"
#include "engine/runs/search_run.hpp"
#include "engine/runs/testbed.hpp"
#include "oracle/detection/detect.hpp"
#include "oracle/models/model.hpp"
#include "oracle/scores/flips.hpp"

namespace faultline {
namespace {

constexpr std::int64_t kGateQueries = 40'000;
constexpr std::int64_t kFewestQueries = 4000;

constexpr std::size_t kJudgedPerClass = 100;
/// The first is written first, and shows that the others are ours.
constexpr std::array kVerdictFiles{"gate.json", "junit.xml", "summary.md"};

Tally tally_of(const data::ImageSet& set, const std::vector<oracle::Model>& models,
               const Waivers& waivers, Job& job) {
  std::vector<Matrix> answers;
  for (const oracle::Model& model : models)
    warn_of_missing_answers(model, answers.emplace_back(model.log_probabilities(set.images)), job);
  return {oracle::answer_pairs(answers[0], answers[1], set.labels,
                               data::DuplicateGroups::of(set.images)),
          waivers};
}

/// Each search saw the models in its own order, and sought the faults of its second.
Tally tally_of_searches(const RunResult& regressions, const RunResult& fixes,
                        const Waivers& waivers) {
  std::vector<oracle::AnswerPair> pairs;
  for (const RunResult* search : {&regressions, &fixes}) {
    for (const KindCount& kind : search->kinds) {
      oracle::AnswerPair pair{kind.label, kind.predictions.at(0), kind.predictions.at(1)};
      if (pair.first != pair.label) continue;
      if (search == &fixes) std::swap(pair.first, pair.second);
      pairs.insert(pairs.end(), kind.count, pair);
    }
  }
  return {std::move(pairs), waivers};
}

data::ImageSet load_suite(const Path& path, const data::Dataset& real, const DataOptions& options,
                          Job& job) {
  if (const auto folder = RunFolder::at(path)) {
    const data::ReviewedFindings run = folder->read_findings();
    return as_classes_of(run.select(run.trusted_rows()), run.findings.class_names, real, path);
  }
  const data::Dataset suite = load_set(path, options, job);
  data::ImageSet all{{suite.shape(), {}}, {}};
  for (const auto& [split, part] : suite.splits) data::append(all, part);
  return as_classes_of(std::move(all), suite.class_names, real, path);
}

/// The options of a search for the second model's faults. Only the models' order and the folder
/// differ between the two directions.
SearchOptions directed(SearchOptions search, const char* folder) {
  search.output.path /= folder;
  search.budget = {search.budget.count.value_or(kGateQueries) / 2};
  search.method = {.population = search.method.population,
                   .pose = search.method.pose,
                   .wrong = 2,
                   .black_box = true};
  return search;
}

std::vector<std::string> cautions_about(const RunResult& search, std::int64_t queries) {
  std::vector<std::string> cautions;
  if (!search.reliable)
    cautions.emplace_back("The generator or the referee is too weak to vouch for findings.");
  if (search.uses_generator && search.generator.collapsed)
    cautions.emplace_back(
        "The generator misses much of the real variety, so a search would miss faults.");
  if (search.uses_generator && search.generator.tuning)
    cautions.emplace_back(
        "The generator was tuned for particular models, so the effort is not even. Give a plain "
        "one.");
  if (queries < kFewestQueries)
    cautions.push_back(
        fmt::format("A verdict needs at least {} queries.", with_commas(kFewestQueries)));
  return cautions;
}

/// For each class that the reference can answer, unless all its mistakes are waived.
std::vector<ClassEvidence> evidence_by_class(const Testbed& testbed, const RunResult& regressions,
                                             const RunResult& fixes, const Waivers& waivers) {
  const auto& [dataset, models] = testbed.inputs();
  const auto members = dataset.measuring().rows_by_class(dataset.class_count());
  std::vector<ClassEvidence> classes;
  for (int label = 0; label < dataset.class_count(); ++label) {
    if (models[0].mapping.columns[label] == oracle::kNoOutput || waivers.covering(label, kAnyClass))
      continue;
    std::vector<std::size_t> rows = Random(0).choose(kJudgedPerClass, members[label].size());
    for (std::size_t& row : rows) row = members[label][row];
    data::ImageSet some = dataset.measuring().select(rows);
    some.images = data::converted(some.images, testbed.shape());
    const auto queries = [&](const RunResult& search) {
      return label < std::ssize(search.class_queries) ? search.class_queries[label] : 0;
    };
    classes.push_back({label, std::min(queries(regressions), queries(fixes)),
                       static_cast<int>(testbed.referee().confirmed_rows(some).size())});
  }
  return classes;
}

/// Each is listed only when it does not pass.
void add_interface_checks(const std::vector<oracle::Model>& models,
                          std::vector<GateCheck>& checks) {
  const auto add = [&](const char* name, GateVerdict verdict, const std::string& reason) {
    checks.push_back({name, verdict, reason});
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
std::string what_was_tried(const data::Dataset& real, const RunResult& search,
                           std::int64_t queries) {
  const PoseBounds& pose = search.settings.pose;
  std::string searched = search.uses_generator ? "generated images" : "";
  if (pose.rotation > 0) {
    searched = fmt::format(
        "real{} images that were turned by up to {:.0f} degrees, zoomed by {}, shifted by {}, and "
        "warped",
        searched.empty() ? "" : " and generated", pose.rotation, percent(pose.zoom, 0),
        percent(pose.shift, 0));
  }
  return fmt::format(
      "Tried: {} real images (split: {}{}), and {} queries of {}. Not tried, beyond what the data "
      "and the suites hold: "
      "blur, noise, light, contrast, colour, occlusion and compression. A fault that is confined "
      "to a few of the searched images can pass.",
      with_commas(std::ssize(real.measuring().labels)), data::name_of(real.measuring_split()),
      real.has_unseen_split() ? "" : ", on which the models may have been trained",
      with_commas(queries), searched);
}

}  // namespace

GateResult gate(const GateOptions& options, const Context& context) {
  validate(options, gate_table);
  Job job("gate", context);
  const SearchOptions& shared = options.search;
  const Path folder = job.required(shared.output.path, "output");
  const Outputs outputs(job, shared.output, shared.data);
  outputs.claim_folder(folder);
  const Lock lock(folder, Lock::Kind::folder);
  // An older verdict must not be taken for that of a gate that ends in an error.
  for (const char* name : kVerdictFiles) outputs.claim(folder / name, folder / kVerdictFiles[0]);
  for (const char* name : kVerdictFiles) std::filesystem::remove(folder / name);

  SearchOptions forwards = directed(shared, "regressions");
  SearchOptions backwards = directed(shared, "fixes");
  Testbed testbed(shared, job.cards(shared.models, 2, 2),
                  RunFolder{forwards.output.path}.generator(), job, oracle::Purpose::replacing);
  if (!testbed.can_generate()) forwards.method.name = "anchored";
  SearchRun for_regressions("gate", testbed, forwards, job);
  RunFolder{backwards.output.path}.claim(outputs, 2, false);

  const auto& [real, models] = testbed.inputs();
  const ClassNames& names = real.class_names;
  const Waivers waivers =
      options.waivers.empty() ? Waivers() : read_waivers(data::open_stream(options.waivers), names);
  const Tally on_real = tally_of(real.measuring(), models, waivers, job);
  std::vector<GateCheck> checks{real_images_check(on_real, names, options.tolerance)};
  for (const Path& suite : options.suites)
    checks.push_back(
        suite_check(suite.is_absolute() ? last_name(suite) : suite.native(),
                    tally_of(load_suite(suite, real, shared.data, job), models, waivers, job),
                    names, options.suite_tolerance));

  const RunResult regressions = perform_search(for_regressions, job);
  if (job.stop_requested()) return {.interrupted = true};
  backwards.method.name = regressions.method;
  testbed.reverse_models();
  SearchRun for_fixes("gate", testbed, backwards, job);
  const RunResult fixes = perform_search(for_fixes, job);
  testbed.reverse_models();
  if (job.stop_requested()) return {.interrupted = true};

  checks.push_back(
      search_check(tally_of_searches(regressions, fixes, waivers), names, options.max_ratio,
                   cautions_about(regressions, shared.budget.count.value_or(kGateQueries))));
  checks.push_back(classes_check(on_real, evidence_by_class(testbed, regressions, fixes, waivers),
                                 names, options.tolerance));
  add_interface_checks(models, checks);
  GateResult result{.verdict = std::ranges::max(checks, {}, &GateCheck::verdict).verdict,
                    .reference = models[0].title,
                    .candidate = models[1].title,
                    .checks = checks,
                    .tried = what_was_tried(real, regressions, regressions.queries + fixes.queries),
                    .warnings = job.warnings()};
  save_result(result, folder / "gate.json");
  write_file(folder / "junit.xml", gate_junit(result));
  write_file(folder / "summary.md", gate_markdown(result));
  return result;
}

}  // namespace faultline
