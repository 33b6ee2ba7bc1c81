#include <fmt/format.h>

#include "core/lock.hpp"
#include "core/text.hpp"
#include "data/results/json.hpp"
#include "data/sets.hpp"
#include "engine/engine.hpp"
#include "engine/figures/machine.hpp"
#include "engine/figures/measurement.hpp"
#include "engine/gate/evidence.hpp"
#include "engine/gate/searches.hpp"
#include "engine/gate/setup_checks.hpp"
#include "engine/inputs/classes.hpp"
#include "engine/inputs/photos.hpp"
#include "engine/options/tables.hpp"
#include "engine/report/pages.hpp"
#include "engine/report/sentences.hpp"
#include "engine/report/weakness_words.hpp"
#include "engine/runs/answer_journal.hpp"
#include "engine/runs/earlier_search.hpp"
#include "engine/runs/run_folder.hpp"
#include "engine/weaknesses/learned.hpp"

namespace faultline {
namespace {

/// Shares of --time.
constexpr double kReadingShare = 0.1;
constexpr double kMeasuringShare = 0.25;
constexpr double kSearchingShare = 0.9;
/// Of the search's time, where learned edits are still needed for a pass.
constexpr double kNamedEditsShare = 0.7;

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

FoundWeaknesses find_unwaived(const Inputs& inputs, const SearchOptions& options, Budget budget,
                              bool may_pass, const gan::GeneratorFile* file,
                              const data::Journal& journal, WaivedMistakes& waived, Job& job) {
  const Scope scope{true, [&](const search::Trial& trial, int answer) {
                      return waived.is_waived(trial, answer);
                    }};
  const Stopwatch clock;
  Budget named = budget;
  if (named.seconds && may_pass && wants_learned_edits(options, budget.count.value_or(0)))
    *named.seconds *= kNamedEditsShare;
  FoundWeaknesses found =
      find_weaknesses(inputs, options, named, look_alike_features(file), job, journal, scope);
  if (budget.seconds) *budget.seconds -= clock.seconds();
  add_learned_weaknesses(inputs, options, budget.seconds, {options.output.path}, job, found, scope);
  return found;
}

/// All that must be the same for --resume.
RunResult description_of(const Inputs& inputs, const GateOptions& options, const Waivers& waivers) {
  RunResult run{describe_inputs(inputs)};
  run.data.measuring_sha256 = hash_of(inputs.dataset.whole_measuring());
  run.command = "gate";
  run.method = kGateMethod;
  run.labels = "the data's";
  run.seed = options.search.seed;
  run.settings = shared_settings(options.search);
  run.settings.tolerance = options.tolerance;
  if (!waivers.rows.empty()) run.settings.waivers = waivers.rows;
  return run;
}

void require_same_gate(const RunFolder& folder, const RunResult& wanted, const Resuming& resuming) {
  if (const std::optional<EarlierSearch> earlier = EarlierSearch::in(folder)) {
    if (const auto difference = earlier->difference_from(wanted, {}))
      resuming.give_up(folder.path, *difference + " has changed");
  } else {
    folder.require_no_orphans(resuming);
  }
}

/// A pass is worth only what was tried.
std::string what_was_tried(const data::Dataset& real, std::int64_t images,
                           const WeaknessSearch& search, const std::string& searched) {
  return fmt::format(
      "Tried: {} real images (split: {}{}){}. {} Not tried, beyond what the data and the suites "
      "hold: any other change. A fault under a rare combination of edits can pass.",
      with_commas(images), data::name_of(real.measuring_split()),
      real.measuring_split() == data::Split::whole ? ", taken to be new to both models" : "",
      searched.empty() ? "" : ", and " + searched, coverage_sentence(search));
}

/// The gate's folder is a run too, whose findings are the examples of its failures.
void write_gate(const RunFolder& folder, const GateResult& result, RunResult summary,
                const GateEvidence& evidence, const std::vector<oracle::Model>& models) {
  // This file comes first, and shows that the next two are ours.
  save_result(result, folder.gate());
  write_file(folder.junit(), gate_junit(result));
  write_file(folder.markdown(), gate_markdown(result));
  const std::int64_t count = std::ssize(evidence.findings.records);
  summary.interrupted = false;
  summary.queries = summary.weakness_search.value_or(WeaknessSearch()).queries;
  summary.findings = count;
  summary.funnel = {summary.queries, count, count, count, count};
  count_kinds(evidence.findings, summary);
  summary.report = folder.report();
  static_cast<Machine&>(summary) = this_machine();
  data::remove_appended_findings(folder.findings());
  data::save_findings(evidence.findings, folder.findings());
  for (std::size_t i = 0; i < models.size(); ++i) models[i].save_card(folder.card(i));
  data::save_weakness_images(evidence.images, folder.weaknesses());
  save_result(summary, folder.summary());
  folder.draw_report(summary, evidence.findings);
}

}  // namespace

GateResult gate(const GateOptions& options, const Context& context) {
  validate(options, gate_table);
  const Stopwatch clock;
  Job job("gate", context, {options, gate_table});
  const SearchOptions& shared = options.search;
  const RunFolder folder{job.required(shared.output.path, "output")};
  const Outputs outputs(job, shared.output);
  outputs.claim_folder(folder.path);
  const Lock lock(folder.path, Lock::Kind::folder);
  folder.claim(outputs, 2, false);
  for (const Path& file : {folder.gate(), folder.junit(), folder.markdown()})
    outputs.claim(file, folder.gate());
  // An older verdict must not be taken for that of a gate that ends in an error.
  const auto remove_older_verdict = [&] {
    folder.remove_verdict();
    std::filesystem::remove(folder.report());
  };
  const Resuming resuming(shared.output);
  if (resuming.may_replace) remove_older_verdict();

  std::optional<GateSearches> searches;
  if (names_a_generator(shared)) searches.emplace(shared, outputs, job);
  const auto share_of_time = [&](double share) {
    return shared.budget.seconds ? std::optional(share * *shared.budget.seconds) : std::nullopt;
  };
  Inputs loaded = searches ? Inputs()
                           : list_inputs(shared.data, job, job.cards(shared.models, 2, 2),
                                         oracle::Purpose::replacing);
  if (!searches) decode_sample(loaded, share_of_time(kReadingShare), job);
  const Inputs& inputs = searches ? searches->testbed().inputs() : loaded;
  const auto& [real, models] = inputs;
  std::ignore = edit_ranges(shared, editing_shape(inputs));
  std::ignore = given_editor(shared, real);
  const Names names = names_of(inputs);
  const Waivers waivers =
      options.waivers.empty() ? Waivers() : read_waivers(data::open_stream(options.waivers), real);
  RunResult summary = description_of(inputs, options, waivers);
  if (resuming.is_asked) require_same_gate(folder, summary, resuming);
  const data::Journal journal = open_answer_journal(folder, summary, shared, job);
  remove_older_verdict();

  const Answers answers = answers_on(models, real.whole_measuring(), real, job,
                                     share_of_time(kMeasuringShare), journal);
  if (job.stop_requested()) return {.interrupted = true};
  static_cast<Measurement&>(summary) = measurement_of(summary, answers);
  oracle::Allowances allowances = allowances_for(models, shared.weaknesses);
  allowances.real_drop = options.tolerance;
  const Tally on_real = tally_of(answers, waivers);
  std::vector<ClassEvidence> classes = tested_classes(inputs, waivers);
  std::vector<int> labels(classes.size());
  std::ranges::transform(classes, labels.begin(), &ClassEvidence::label);
  const std::vector<RealQuestion> questions = real_questions(on_real.pairs, labels, allowances);
  std::vector<GateCheck> checks{real_images_check(on_real, questions[0], names.classes)};
  for (const Path& path : options.suites) {
    const data::ImageSet suite = load_suite(path, real, shared.data, job);
    checks.push_back(suite_check(path.is_absolute() ? last_name(path) : path.native(),
                                 tally_of(answers_on(models, suite, real, job), waivers),
                                 names.classes, options.suite_tolerance));
  }

  Budget budget{shared.budget.count.value_or(usual_weakness_queries(inputs))};
  if (const auto seconds = share_of_time(kSearchingShare / (searches ? 2 : 1)))
    budget.seconds = *seconds - clock.seconds();
  const bool may_pass =
      std::ranges::count(questions, GateVerdict::fail, &RealQuestion::verdict) == 0;
  WaivedMistakes waived(waivers, real.measuring());
  FoundWeaknesses found =
      find_unwaived(inputs, shared, budget, may_pass,
                    searches ? searches->testbed().file() : nullptr, journal, waived, job);
  if (!found.search || job.stop_requested()) return {.interrupted = true};
  const WeaknessSearch tried = *found.search;
  const std::vector<Undecided> unsearched =
      unsearched_questions(found, on_real, classes, names, shared.budget.seconds);
  found.undecided.insert(found.undecided.begin(), unsearched.begin(), unsearched.end());
  GateEvidence evidence(inputs, may_show_real_images(real, shared), found);
  evidence.add_real_losses(inputs, may_show_real_images(real, shared), questions, answers, on_real);

  if (searches) {
    searches->run();
    if (job.stop_requested()) return {.interrupted = true};
    checks.push_back(searches->check(waivers, options.max_ratio));
    searches->add_evidence(classes);
  }
  checks.push_back(classes_check(std::span(questions).subspan(1), classes, names.classes));
  checks.push_back(weakness_check(found, waived.counts));
  std::ranges::move(interface_checks(models), std::back_inserter(checks));
  for (const auto& check : {threshold_check(models[0], answers, waivers, allowances, names.classes),
                            unseen_images_check(real, on_real)}) {
    if (check) checks.push_back(*check);
  }

  for (const RealQuestion& question : questions) {
    if (question.verdict() == GateVerdict::inconclusive)
      summary.undecided.push_back(question.as_undecided(names));
  }
  std::ranges::copy(found.undecided, std::back_inserter(summary.undecided));
  summary.weaknesses = found.list;
  summary.tolerated = found.tolerated;
  summary.real_losses = evidence.real_losses;
  summary.weakness_search = tried;
  summary.verdict = verdict_of(summary);
  summary.seconds = clock.seconds();
  summary.notes = job.notes();
  summary.warnings = job.warnings();
  GateResult result{
      .verdict = std::ranges::max(checks, {}, &GateCheck::verdict).verdict,
      .reference = models[0].title,
      .candidate = models[1].title,
      .checks = checks,
      .weaknesses = summary.weaknesses,
      .undecided = summary.undecided,
      .tolerated = summary.tolerated,
      .weakness_search = tried,
      .tried = what_was_tried(real, summary.data.images, tried, searches ? searches->tried() : ""),
      .warnings = summary.warnings,
      .report = folder.report()};
  result.summary = gate_headline(result) + " " + summary.verdict;
  folder.set_review_aside(job);
  write_gate(folder, result, std::move(summary), evidence, models);
  journal.discard();
  return result;
}

}  // namespace faultline
