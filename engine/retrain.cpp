#include <fmt/format.h>

#include "core/lock.hpp"
#include "core/random.hpp"
#include "data/dataset.hpp"
#include "data/journal.hpp"
#include "data/results/findings.hpp"
#include "data/sets.hpp"
#include "engine/engine.hpp"
#include "engine/figures/measurement.hpp"
#include "engine/figures/scores.hpp"
#include "engine/inputs/inputs.hpp"
#include "engine/job.hpp"
#include "engine/options/fitting.hpp"
#include "engine/options/option.hpp"
#include "engine/options/tables.hpp"
#include "engine/repair/examiner.hpp"
#include "engine/repair/files.hpp"
#include "engine/repair/fresh_search.hpp"
#include "engine/repair/selection_choice.hpp"
#include "engine/report/pages.hpp"
#include "engine/report/sentences.hpp"
#include "engine/results/json.hpp"
#include "engine/runs/finding_pool.hpp"
#include "engine/runs/outputs.hpp"
#include "engine/runs/resume.hpp"
#include "engine/runs/run_folder.hpp"
#include "oracle/gradients/gradients.hpp"
#include "oracle/graph/onnx_writer.hpp"
#include "oracle/models/model.hpp"
#include "oracle/repair/lineage.hpp"
#include "oracle/repair/repair.hpp"
#include "oracle/scores/probabilities.hpp"
#include "oracle/training/fit.hpp"

namespace faultline {

namespace {

constexpr double kRepairEpochs = 10;

constexpr std::int64_t kMostDefaultQueries = 50'000;
constexpr std::size_t kMostValidationImages = 3000;

constexpr float kSameAnswers = 0.01F;

/// One model's repair. The constructor checks everything, and does no long work.
class Retraining {
 public:
  Retraining(const RetrainOptions& options, Job& job)
      : asked_(options),
        job_(job),
        random_(options.seed),
        selection_(options.selection),
        rounds_(options.rounds.value_or(options.queries == 0 ? 1 : 2)),
        resuming_(options.output),
        files_(options.output.path) {
    // What an earlier attempt wrote may be written over.
    OutputOptions output = options.output;
    output.force |=
        output.resume && (is_own_work(files_.journal()) || is_own_work(files_.result()));
    files_.claim(Outputs(job, output, options.data));
    std::ignore = job.required(options.runs.empty() ? Path() : options.runs[0], "add");
    const std::vector<RunFolder> runs = existing_runs(options.runs);
    inputs_ = load_inputs(options.data, job, {job.card(options.model)});
    files_.require_apart_from(original());
    graph_ = start_ = graph_to_train(original(), dataset().shape(), options.fitting.unfreeze, job);
    split_real_images();
    gather_findings(runs);

    training_ = classifier_training(options.fitting, real_.training.count(), kRepairEpochs,
                                    oracle::usual_learning_rate(graph_));
    if (training_.budget.seconds)
      *training_.budget.seconds /= rounds_ * (options.no_control ? 1 : 2);
    plan_searches(output, runs);
    result_.model = original().title;
    result_.learning_rate = training_.learning_rate;
    result_.epsilon = selection_.epsilon(dataset().shape());
    result_.selection = selection_.info();
    result_.recipe = recipe();
  }

  RetrainResult perform() {
    if (auto earlier = finished_earlier()) return *earlier;
    journal_ = resuming_.open(files_.journal(), result_.recipe, job_);
    job_.work_begins();
    const Examiner examiner(original(), measuring_, pool_.set.select(parts_.held_out),
                            selection_.epsilon(dataset().shape()), random_);
    result_.before = examined(examiner, original(), "before");
    const std::optional<oracle::Model> repaired = train_rounds();
    if (!repaired) return {.interrupted = true};
    require_saved_faithfully(examiner, *repaired);
    result_.after = examined(examiner, *repaired, "after");
    if (!result_.after) return {.output = files_.model, .interrupted = true};

    if (const std::optional<oracle::Model> control = train_control()) {
      result_.control = examined(examiner, *control, "control");
      result_.against_control = outcome_of(examiner.compare(*control, *repaired));
    }
    if (job_.stop_requested()) job_.warn("The control was interrupted, and is left out.");
    write_results(examiner.examples({&original(), &*repaired}, dataset().class_names));
    if (!job_.stop_requested()) journal_.discard();
    return result_;
  }

 private:
  [[nodiscard]] const oracle::Model& original() const { return inputs_.models[0]; }
  [[nodiscard]] const data::Dataset& dataset() const { return inputs_.dataset; }

  /// A hash of all that must not change between attempts.
  [[nodiscard]] std::string recipe() const {
    std::string text = identity_of(real_.training) + identity_of(pool_.set) +
                       sha256_of_text(oracle::to_onnx(start_));
    RetrainOptions options = asked_;
    for (const Option& option : without(retrain_table(options),
                                        {"data", "output", "force", "add", "resume", "checkpoint"}))
      text += " " + option.text();
    return sha256_of_text(text);
  }

  std::optional<RetrainResult> finished_earlier() {
    if (resuming_.finds(files_.journal()) || !resuming_.finds(files_.result())) return {};
    auto earlier = load_result<RetrainResult>(files_.result());
    if (earlier.recipe != result_.recipe || !std::filesystem::exists(files_.model)) {
      resuming_.give_up(files_.model, "the model, the data or the options have changed");
      return {};
    }
    job_.say(fmt::format("{} is finished already.", files_.model.native()));
    return earlier;
  }

  void gather_findings(const std::vector<RunFolder>& runs) {
    for (const RunFolder& run : runs) pool_.add_run(run, dataset(), !asked_.vetted_only, job_);
    const auto given = std::ssize(pool_.set.labels);
    pool_ = mistakes_of(original(), without_leaks(pool_));
    parts_ = pool_.split(dataset(), "--add", "findings that this model gets wrong", random_);
    result_.findings = {given, std::ssize(pool_.set.labels), std::ssize(parts_.held_out)};
  }

  void require_saved_faithfully(const Examiner& examiner, const oracle::Model& saved) {
    result_.onnx_difference = examiner.difference(graph_, saved);
    if (result_.onnx_difference <= kSameAnswers) return;
    for (const Path& path : {files_.model, files_.card}) std::filesystem::remove(path);
    throw InputError(
        files_.model,
        "ONNX Runtime did not answer as the trained model does, so the file was removed",
        "Train again with a lower --learning-rate, and with --precision float32.");
  }

  static FindingPool mistakes_of(const oracle::Model& model, const FindingPool& pool) {
    const Matrix answers = model.log_probabilities(pool.set.images);
    std::vector<std::size_t> rows;
    for (Index row = 0; row < answers.rows(); ++row) {
      if (oracle::answer_of(answers, row) != pool.set.labels[row]) rows.push_back(row);
    }
    return pool.select(rows);
  }

  [[nodiscard]] FindingPool without_leaks(const FindingPool& pool) const {
    return pool.not_made_from(measuring_.images).not_made_from(real_.validation.images);
  }

  void split_real_images() {
    real_.training = dataset().training();
    const std::size_t count = real_.training.count();
    if (!dataset().has_unseen_split()) {
      job_.warn(
          "The data has no test split, so a fifth of it is set aside. The original may have been "
          "trained on those images, which flatters it.");
      measuring_ = data::split_off(real_.training, count / 5, random_.fork("test"));
    } else {
      measuring_ = dataset().measuring();
    }
    const auto given = dataset().splits.find(data::Split::validation);
    real_.validation =
        given != dataset().splits.end() && given->first != dataset().measuring_split() &&
                given->first != dataset().training_split()
            ? data::sample_of(given->second, kMostValidationImages, random_)
            : data::split_off(real_.training, std::min(count / 10, kMostValidationImages), random_);
    if (real_.validation.count() == 0)
      throw InputError(dataset().path, "it has too few images to train on", "Give at least 10.");
  }

  void plan_searches(OutputOptions output, const std::vector<RunFolder>& runs) {
    const std::int64_t spent = runs[0].summary_if_any().queries;
    const std::int64_t queries = asked_.queries.value_or(
        spent > 0 ? std::min(spent, kMostDefaultQueries) : kMostDefaultQueries);
    if (queries == 0 && rounds_ > 1)
      throw InputError("--rounds", "each further round needs a search", "Give --queries above 0.");
    if (queries == 0) return;
    std::vector<std::string> names{"before", "after", "control"};
    for (int round = 2; round <= rounds_; ++round) names.push_back(fmt::format("round-{}", round));
    for (const std::string& name : names)
      RunFolder{files_.folder / name}.claim(Outputs(job_, output, asked_.data), 1, false);
    output.path = files_.folder;
    const SearchOptions search{
        .models = {asked_.model},
        .data = asked_.data,
        .output = output,
        .budget = {queries},
        .seed = asked_.seed,
        .generator = {generator_for(asked_.generator, runs, job_).value_or("")},
        .method = {.pose = asked_.pose},
        .referee = asked_.referee};
    search_ = std::make_unique<FreshSearch>(search, original().card, job_);
  }

  /// Nothing after a stop.
  std::optional<VersionFigures> examined(const Examiner& examiner, const oracle::Model& model,
                                         const std::string& name) {
    if (job_.stop_requested()) return {};
    const std::optional<std::string> known = journal_.text(name);
    VersionFigures figures =
        known ? from_json_text<VersionFigures>(*known, files_.journal()) : examiner.examine(model);
    journal_.put(name, json_of(figures).dump());
    journal_.save();
    if (!search_) return figures;
    const RunResult summary = search_->perform(model, name, 0);
    if (job_.stop_requested()) return {};
    figures.search = {summary.method, summary.queries, summary.findings, std::ssize(summary.kinds),
                      RunFolder{files_.folder / name}.report()};
    return figures;
  }

  void add_findings(const FindingPool& training, const data::ImageSet& validation) {
    const Matrix measures = selection_.needs_measures()
                                ? selection_.measures(oracle::Gradients(graph_), training)
                                : Matrix(training.set.count(), 0);
    data::append(findings_.training, training.set.select(selection_.rows(
                                         measures, dataset().training().count(), random_)));
    data::append(findings_.validation, validation);
  }

  /// Relatives and near duplicates of the held-out findings stay out of later rounds too.
  void add_findings_from_search(const oracle::Model& model, int round) {
    const std::string name = fmt::format("round-{}", round);
    const RunResult summary = search_->perform(model, name, round);
    if (job_.stop_requested()) return;
    if (!summary.reliable) {
      job_.note(
          fmt::format("The search of round {} is unreliable, so it adds no findings.", round));
      return;
    }
    FindingPool more;
    more.add_run({files_.folder / name}, dataset(), false, job_);
    add_findings(without_leaks(more)
                     .unrelated_to(pool_.select(parts_.held_out), dataset())
                     .unrelated_to(pool_.select(parts_.validation), dataset()),
                 {});
  }

  std::optional<oracle::Model> train_rounds() {
    add_findings(pool_.select(parts_.training), pool_.set.select(parts_.validation));
    std::optional<oracle::Model> model;
    for (int round = 1; round <= rounds_; ++round) {
      if (model && !job_.stop_requested()) add_findings_from_search(*model, round);
      if (job_.stop_requested()) break;
      training_.stage = rounds_ > 1 ? fmt::format("repair, round {}", round) : "repair";
      training_.journal = journal_.part(training_.stage);
      oracle::Repaired repaired = oracle::repair(graph_, real_, findings_, asked_.share, training_,
                                                 random_.fork("fit", round), job_);
      // A finished round is worth more than the start of another.
      if (job_.stop_requested() && (model || repaired.kept_steps == 0)) break;
      graph_ = std::move(repaired.graph);
      model = saved_model(graph_, files_.model, dataset());
      model->save_card(files_.card);
      result_.rounds.push_back(
          {std::ssize(findings_.training.labels), repaired.steps, repaired.kept_steps});
      result_.steps += repaired.steps;
    }
    return model;
  }

  std::optional<oracle::Model> train_control() {
    if (asked_.no_control || job_.stop_requested()) return {};
    oracle::Graph graph = start_;
    for (int round = 1; round <= rounds_; ++round) {
      training_.stage = rounds_ > 1 ? fmt::format("control, round {}", round) : "control";
      training_.journal = journal_.part(training_.stage);
      training_.budget = {result_.rounds[round - 1].steps, {}};
      // As many real images stand in for the findings, so that they are repeated and posed alike.
      const oracle::TrainingSets stand_ins{
          data::sample_of(real_.training, result_.rounds[round - 1].findings,
                          random_.fork("control")),
          {}};
      graph = oracle::repair(graph, real_, stand_ins, asked_.share, training_,
                             random_.fork("fit", round), job_)
                  .graph;
    }
    if (job_.stop_requested()) return {};
    return saved_model(graph, files_.control(), dataset());
  }

  void write_results(const data::Findings& examples) {
    result_.findings.training = result_.rounds.at(0).findings;
    result_.findings.validation = std::ssize(findings_.validation.labels);
    result_.verdict = verdict_of(result_);
    result_.output = files_.model;
    result_.card = files_.card;
    result_.report = files_.report();
    result_.interrupted = job_.stop_requested();
    result_.notes = job_.notes();
    result_.warnings = job_.warnings();
    data::save_findings(examples, files_.examples());
    save_result(result_, files_.result());
    write_file(files_.report(), retrain_page(result_, examples));
  }

  const RetrainOptions& asked_;
  Job& job_;
  Random random_;
  SelectionChoice selection_;
  int rounds_;
  Resuming resuming_;
  RepairFiles files_;
  data::Journal journal_;
  Inputs inputs_;
  oracle::Graph graph_{{1}};  ///< The model as it stands.
  oracle::Graph start_{{1}};
  FindingPool pool_;
  oracle::Partition parts_;
  oracle::TrainingSets real_;
  oracle::TrainingSets findings_;
  data::ImageSet measuring_;
  oracle::FitOptions training_;
  std::unique_ptr<FreshSearch> search_;
  RetrainResult result_;
};

}  // namespace

RetrainResult retrain(const RetrainOptions& options, const Context& context) {
  validate(options, retrain_table);
  Job job("retrain", context);
  const Lock lock(job.required(options.output.path, "output"), Lock::Kind::file);
  return Retraining(options, job).perform();
}

}  // namespace faultline
