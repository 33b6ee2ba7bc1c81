#include <fmt/format.h>

#include "core/lock.hpp"
#include "core/text.hpp"
#include "data/duplicates.hpp"
#include "data/imagenet.hpp"
#include "data/sets.hpp"
#include "engine/engine.hpp"
#include "engine/figures/machine.hpp"
#include "engine/figures/measurement.hpp"
#include "engine/gate/checks.hpp"
#include "engine/gate/searches.hpp"
#include "engine/inputs/classes.hpp"
#include "engine/inputs/photos.hpp"
#include "engine/options/tables.hpp"
#include "engine/report/pages.hpp"
#include "engine/report/sentences.hpp"
#include "engine/report/weakness_words.hpp"
#include "engine/results/json.hpp"
#include "engine/runs/answer_journal.hpp"
#include "engine/runs/run_folder.hpp"
#include "engine/weaknesses/examples.hpp"
#include "engine/weaknesses/learned.hpp"

namespace faultline {
namespace {

/// The first is written first, and shows that the others are ours.
constexpr std::array kVerdictFiles{"gate.json", "junit.xml", "summary.md"};

Tally tally_of(const Answers& answers, const Waivers& waivers) {
  const auto& [scores, labels, groups, rows] = answers;
  return {oracle::answer_pairs(scores[0], scores[1], labels, groups), waivers};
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
  for (const auto& [split, part] : suite.splits)
    all.files.insert(all.files.end(), part.files.begin(), part.files.end());
  if (all.files.size() != all.images.count()) all.files.clear();
  return as_classes_of(std::move(all), suite.class_names, real, path);
}

/// Each class that the reference can answer, unless all its mistakes are waived.
std::vector<ClassEvidence> tested_classes(const Inputs& inputs, const Waivers& waivers) {
  std::vector<ClassEvidence> classes;
  for (int label = 0; label < inputs.dataset.class_count(); ++label) {
    if (inputs.models[0].mapping.columns[label] != oracle::kNoOutput &&
        !waivers.covering(label, kAnyClass))
      classes.push_back({label});
  }
  return classes;
}

/// Counts the mistakes that each waiver covers in `waived`.
FoundWeaknesses find_unwaived(const Inputs& inputs, const SearchOptions& options, Budget budget,
                              const gan::GeneratorFile* file, const Waivers& waivers,
                              const data::Journal& journal, std::map<std::string, int>& waived,
                              Job& job) {
  for (const Waivers::Conditional& waiver : waivers.conditional) waived[waiver.name] = 0;
  const IsWaived is_waived = [&](const search::Trial& trial, int answer) {
    const std::string* name =
        waivers.covering(inputs.dataset.measuring(), trial.row, trial.edits, answer);
    if (name != nullptr) ++waived[*name];
    return name != nullptr;
  };
  const Stopwatch clock;
  FoundWeaknesses found =
      find_weaknesses(inputs, options, budget, look_alike_features(file), job, journal, is_waived);
  if (budget.seconds) *budget.seconds -= clock.seconds();
  add_learned_weaknesses(inputs, options, budget.seconds, {options.output.path}, job, found,
                         is_waived);
  return found;
}

/// A pass is worth only what was tried.
std::string what_was_tried(const data::Dataset& real, std::int64_t images,
                           const WeaknessSearch& search, const std::string& searched) {
  return fmt::format(
      "Tried: {} real images (split: {}{}){}. {} Not tried, beyond what the data and the suites "
      "hold: any other change. A fault under a rare combination of edits can pass.",
      with_commas(images), data::name_of(real.measuring_split()),
      real.has_unseen_split() ? "" : ", on which the models may have been trained",
      searched.empty() ? "" : ", and " + searched, coverage_sentence(search));
}

/// The gate's folder is a run too, whose findings are the weaknesses' examples.
void write_as_run(const RunFolder& folder, RunResult summary, const data::Findings& examples,
                  const FoundWeaknesses& found, const std::vector<oracle::Model>& models) {
  const std::int64_t count = std::ssize(examples.records);
  summary.command = "gate";
  summary.method = kGateMethod;
  summary.labels = "the data's";
  summary.interrupted = false;
  summary.weaknesses = found.list;
  summary.weakness_search = found.search;
  summary.queries = found.search.value_or(WeaknessSearch()).queries;
  summary.findings = count;
  summary.funnel = {summary.queries, count, count, count, count};
  count_kinds(examples, summary);
  summary.report = folder.report();
  summary.verdict = verdict_of(summary);
  static_cast<Machine&>(summary) = this_machine();
  data::remove_appended_findings(folder.findings());
  data::save_findings(examples, folder.findings());
  for (std::size_t i = 0; i < models.size(); ++i) models[i].save_card(folder.card(i));
  data::save_weakness_images(found.images, folder.weaknesses());
  save_result(summary, folder.summary());
  folder.draw_report(summary, examples);
}

}  // namespace

GateResult gate(const GateOptions& options, const Context& context) {
  validate(options, gate_table);
  const Stopwatch clock;
  Job job("gate", context);
  const SearchOptions& shared = options.search;
  const RunFolder folder{job.required(shared.output.path, "output")};
  const Outputs outputs(job, shared.output, shared.data);
  outputs.claim_folder(folder.path);
  const Lock lock(folder.path, Lock::Kind::folder);
  folder.claim(outputs, 2, false);
  // An older verdict must not be taken for that of a gate that ends in an error.
  for (const char* name : kVerdictFiles) outputs.claim(folder.path / name, folder.gate());
  for (const char* name : kVerdictFiles) std::filesystem::remove(folder.path / name);
  std::filesystem::remove(folder.report());

  std::optional<GateSearches> searches;
  if (names_a_generator(shared)) searches.emplace(shared, outputs, job);
  const auto share_of_time = [&](double share) {
    return shared.budget.seconds ? std::optional(share * *shared.budget.seconds) : std::nullopt;
  };
  Inputs loaded = searches ? Inputs()
                           : list_inputs(shared.data, job, job.cards(shared.models, 2, 2),
                                         oracle::Purpose::replacing);
  if (!searches) decode_sample(loaded, share_of_time(0.1), job);
  const Inputs& inputs = searches ? searches->testbed().inputs() : loaded;
  const auto& [real, models] = inputs;
  std::ignore = edit_ranges(shared, editing_shape(inputs));
  std::ignore = given_editor(shared, real);
  const ClassNames names = data::readable_names(real.class_names);
  const Waivers waivers = options.waivers.empty() ? Waivers()
                                                  : read_waivers(data::open_stream(options.waivers),
                                                                 real.class_names, real.columns);

  const Measurement description = describe_inputs(inputs);
  const data::Journal journal = open_answer_journal(folder, {description}, shared, job);
  const Answers answers =
      answers_on(models, real.whole_measuring(), real, job, share_of_time(0.25), journal);
  if (job.stop_requested()) return {.interrupted = true};
  const Tally on_real = tally_of(answers, waivers);
  std::vector<GateCheck> checks{real_images_check(on_real, names, options.tolerance)};
  for (const Path& path : options.suites) {
    const data::ImageSet suite = load_suite(path, real, shared.data, job);
    checks.push_back(suite_check(path.is_absolute() ? last_name(path) : path.native(),
                                 tally_of(answers_on(models, suite, real, job), waivers), names,
                                 options.suite_tolerance));
  }
  RunResult summary{measurement_of(description, answers)};
  // `retrain` knows by this that the examples were made from the images that measure its result.
  summary.data.training_sha256 = sha256(real.measuring().images.pixels);

  Budget budget{shared.budget.count.value_or(usual_weakness_queries(inputs))};
  if (const auto seconds = shared.budget.seconds)
    budget.seconds = (searches ? 0.45 : 0.9) * *seconds - clock.seconds();
  const gan::GeneratorFile* file = searches ? searches->testbed().file() : nullptr;
  std::map<std::string, int> waived;
  FoundWeaknesses found =
      find_unwaived(inputs, shared, budget, file, waivers, journal, waived, job);
  if (!found.search || job.stop_requested()) return {.interrupted = true};
  const WeaknessSearch tried = *found.search;
  const data::Findings examples =
      held_out_examples(inputs, may_show_real_images(real, shared), found);

  std::vector<ClassEvidence> classes = tested_classes(inputs, waivers);
  if (searches) {
    searches->run();
    if (job.stop_requested()) return {.interrupted = true};
    checks.push_back(searches->check(waivers, options.max_ratio));
    searches->add_evidence(classes);
  }
  checks.push_back(classes_check(on_real, classes, names, options.tolerance.value_or(0)));
  checks.push_back(
      weakness_check(found.list, tried, found.budget, on_real, classes, names, waived));
  add_interface_checks(models, checks);

  GateResult result{
      .verdict = std::ranges::max(checks, {}, &GateCheck::verdict).verdict,
      .reference = models[0].title,
      .candidate = models[1].title,
      .checks = checks,
      .weaknesses = found.list,
      .weakness_search = tried,
      .tried = what_was_tried(real, summary.data.images, tried, searches ? searches->tried() : ""),
      .warnings = job.warnings(),
      .report = folder.report()};
  save_result(result, folder.gate());
  write_file(folder.path / "junit.xml", gate_junit(result));
  write_file(folder.path / "summary.md", gate_markdown(result));
  summary.seed = shared.seed;
  summary.settings = data_settings(shared.data);
  summary.seconds = clock.seconds();
  summary.notes = job.notes();
  summary.warnings = job.warnings();
  folder.set_review_aside(job);
  write_as_run(folder, std::move(summary), examples, found, models);
  journal.discard();
  return result;
}

}  // namespace faultline
