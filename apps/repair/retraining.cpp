#include "apps/repair/retraining.hpp"

#include "apps/options/fitting.hpp"
#include "apps/options/outputs.hpp"
#include "apps/options/resume.hpp"
#include "apps/options/selection_options.hpp"
#include "apps/repair/examiner.hpp"
#include "apps/repair/fresh_search.hpp"
#include "apps/repair/report.hpp"
#include "data/error.hpp"
#include "data/lock.hpp"
#include "data/sets.hpp"
#include "oracle/graph/onnx_writer.hpp"
#include "oracle/repair/repair.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline::apps {

namespace {

constexpr double kDefaultEpochs = 10;

constexpr double kShareOfFindings = 0.6;
constexpr std::int64_t kMostDefaultQueries = 50'000;
constexpr std::size_t kMostValidationImages = 3000;
constexpr std::size_t kExamples = 28;
constexpr float kSameAnswers = 0.01F;

Path journal_of(const Arguments& arguments) {
  return journal_path(arguments.path("output"), "training");
}

Path report_folder(Path model) { return model.replace_extension().concat("-report"); }

Path result_of(const Path& model) { return report_folder(model) / "retrain.json"; }

/// Where the results go.
struct Outputs {
  explicit Outputs(const Arguments& arguments)
      : model(output_file(arguments, {".onnx"})),
        card(Path(model).replace_extension(".ini")),
        folder(report_folder(model)) {
    for (const Path& path : {card, control(), json(), report(), journal_of(arguments)})
      claim(path, arguments);
  }
  [[nodiscard]] Path control() const { return folder / "control.onnx"; }
  [[nodiscard]] Path json() const { return result_of(model); }
  [[nodiscard]] Path report() const { return folder / "report.html"; }

  void require_apart_from(const oracle::Model& original) const {
    std::vector<Path> files = original.network->facts.files;
    files.push_back(original.card.source);
    for (const Path& file : files) {
      for (const Path& path : {model, card, control()}) {
        if (std::error_code absent; std::filesystem::equivalent(file, path, absent))
          throw InputError(path, "it belongs to the original model, which is never touched",
                           "Choose another name with -o.");
      }
    }
  }

  Path model;
  Path card;
  Path folder;
};

/// One model's repair. The constructor checks everything, and does no long work.
class Retraining {
 public:
  Retraining(const Arguments& arguments, Console& console)
      : console_(console),
        random_(seed_of(arguments)),
        selection_(arguments),
        rounds_(arguments.size("rounds", arguments.count("queries", 0) == 0 ? 1 : 2, 1, 100)),
        share_(arguments.number("share", 0, 0.9).value_or(kShareOfFindings)),
        has_control_(!arguments.flag("no-control")),
        resuming_(arguments),
        outputs_(claiming(arguments)),
        journal_path_(journal_of(arguments)) {
    std::ignore = arguments.path("add");
    const std::vector<RunFolder> runs = runs_named(arguments, "add");
    inputs_ = load_inputs(arguments, console, operand_cards(arguments));
    outputs_.require_apart_from(original());
    graph_ = start_ = graph_to_train(original(), dataset().shape(), arguments, console);
    split_real_images();
    for (const RunFolder& run : runs)
      pool_.add_run(run, dataset(), !arguments.flag("vetted-only"), console);
    const std::size_t given = pool_.set.count();
    pool_ = mistakes_of(original(), without_leaks(pool_));
    parts_ = pool_.split(dataset(), "--add", "findings that this model gets wrong", random_);
    result_ = {
        {"format_version", 1},
        {"model", original().title},
        {"findings",
         {{"given", given}, {"wrong", pool_.set.count()}, {"held_out", parts_.held_out.size()}}}};
    plan_training(arguments);
    plan_searches(claiming(arguments), runs);
    identity_ = identity_of(real_.training) + identity_of(pool_.set) +
                data::sha256_of_text(oracle::to_onnx(graph_));
    for (const Option& option : without(retrain_command().options,
                                        {"data", "output", "force", "add", "resume", "checkpoint"}))
      identity_ += " " + arguments.text(option.long_name()).value_or("");
    identity_ = data::sha256_of_text(identity_ + " " + std::to_string(seed_of(arguments)));
    result_["recipe"] = identity_;
  }

  Exit perform() {
    if (is_finished()) return kDone;
    journal_ = resuming_.open(journal_path_, identity_, console_);
    catch_interrupts();
    const data::ImageSet held_out = pool_.set.select(parts_.held_out);
    const float epsilon = selection_.epsilon(dataset().shape());
    const Examiner examiner(original(), measuring_, held_out, epsilon, random_);
    result_.update({{"epsilon", epsilon}, {"selection", selection_.json()}});
    result_["before"] = examined(examiner, original(), "before");
    const std::optional<oracle::Model> repaired = train_rounds();
    if (repaired) {
      result_["onnx_difference"] = examiner.difference(graph_, *repaired);
      if (!(result_["onnx_difference"].get<float>() <= kSameAnswers)) {
        for (const Path& path : {outputs_.model, outputs_.card}) std::filesystem::remove(path);
        throw InputError(
            outputs_.model,
            "ONNX Runtime did not answer as the trained model does, so the file was removed",
            "Train again with a lower --learning-rate, and with --precision float32.");
      }
      result_["after"] = examined(examiner, *repaired, "after");
      const std::optional<oracle::Model> control = train_control();
      result_["control"] = control ? examined(examiner, *control, "control") : Json();
      if (control) {
        const oracle::Flips flips = examiner.compare(*control, *repaired);
        result_["against_control"] = {{"p_value", flips.p_value()},
                                      {"outcome", flips.favours_second()  ? "gain"
                                                  : flips.favours_first() ? "loss"
                                                                          : "no gain"}};
      }
    }
    if (!repaired || result_["after"].is_null()) {
      console_.result(
          repaired ? fmt::format("Interrupted. {} is as it stood, and is not measured.\n",
                                 outputs_.model.native())
                   : "Interrupted before there was a model.\n",
          {{"interrupted", true}, {"output", repaired ? Json(outputs_.model) : Json()}});
      return kInterrupted;
    }
    if (console_.stop_requested()) console_.warn("The control was interrupted, and is left out.");
    report(*repaired, held_out);
    if (!console_.stop_requested()) journal_.discard();
    return console_.stop_requested() ? kInterrupted : kDone;
  }

 private:
  [[nodiscard]] const oracle::Model& original() const { return inputs_.models[0]; }
  [[nodiscard]] const data::Dataset& dataset() const { return inputs_.dataset; }

  /// What an earlier sitting wrote may be written over.
  [[nodiscard]] Arguments claiming(const Arguments& arguments) const {
    const bool has_begun = resuming_.is_asked && (is_own_work(journal_of(arguments)) ||
                                                  is_own_work(result_of(arguments.path("output"))));
    return has_begun ? forced(arguments) : arguments;
  }

  /// When resuming finds this repair's result, it is printed.
  bool is_finished() {
    if (resuming_.finds(journal_path_) || !resuming_.finds(outputs_.json())) return false;
    const Json earlier = read_json_object(outputs_.json());
    if (recorded(earlier, "/recipe") != identity_ || !std::filesystem::exists(outputs_.model)) {
      resuming_.give_up(outputs_.model, "the model, the data or the options have changed");
      return false;
    }
    console_.result(fmt::format("{} is finished already. Its report is in {}.\n",
                                outputs_.model.native(), outputs_.folder.native()),
                    with_resolved_paths(earlier, outputs_.folder));
    return true;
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
      console_.warn(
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

  void plan_training(const Arguments& arguments) {
    options_ = read_fit_options(arguments, oracle::usual_learning_rate(graph_));
    result_["learning_rate"] = options_.learning_rate;
    options_.budget = fit_budget(arguments, real_.training.count(), options_.batch, kDefaultEpochs);
    if (options_.budget.seconds) *options_.budget.seconds /= rounds_ * (has_control_ ? 2 : 1);
  }

  void plan_searches(const Arguments& arguments, const std::vector<RunFolder>& runs) {
    const Json spent = recorded(runs[0].summary_if_any(), "/queries");
    const std::int64_t queries =
        arguments.count("queries", 0)
            .value_or(spent.is_number_integer() && spent > 0 && spent < kMostDefaultQueries
                          ? spent.get<std::int64_t>()
                          : kMostDefaultQueries);
    if (queries == 0 && rounds_ > 1)
      throw InputError("--rounds", "each further round needs a search", "Give --queries above 0.");
    if (queries == 0) return;
    std::vector<std::string> names{"before", "after", "control"};
    for (int round = 2; round <= rounds_; ++round) names.push_back(fmt::format("round-{}", round));
    for (const std::string& name : names)
      RunFolder{outputs_.folder / name}.claim(arguments, 1, false);
    search_ = std::make_unique<FreshSearch>(arguments, original().card,
                                            generator_for(arguments, runs, console_),
                                            outputs_.folder, queries, console_);
  }

  Json examined(const Examiner& examiner, const oracle::Model& model, const std::string& name) {
    if (console_.stop_requested()) return nullptr;
    const std::optional<std::string> known = journal_.text(name);
    Json figures = known ? Json::parse(*known) : examiner.examine(model);
    journal_.put(name, figures.dump());
    journal_.save();
    if (!search_) return figures;
    const Json summary = search_->perform(model, name, 0);
    if (console_.stop_requested()) return nullptr;
    figures["search"] = {{"method", summary["method"]},
                         {"queries", summary["queries"]},
                         {"findings", summary["findings"]},
                         {"kinds", summary["kinds"].size()},
                         {"report", RunFolder{outputs_.folder / name}.report()}};
    return figures;
  }

  void add_lessons(const FindingPool& training, const data::ImageSet& validation) {
    const Matrix measures = selection_.needs_measures()
                                ? selection_.measures(oracle::Gradients(graph_), training)
                                : Matrix(training.set.count(), 0);
    data::append(findings_.training, training.set.select(selection_.rows(
                                         measures, dataset().training().count(), random_)));
    data::append(findings_.validation, validation);
  }

  /// Relatives and near copies of the held-out findings stay out of later rounds too.
  void add_lessons_from_search(const oracle::Model& model, int round) {
    const std::string name = fmt::format("round-{}", round);
    const Json summary = search_->perform(model, name, round);
    if (console_.stop_requested()) return;
    if (summary["reliable"] == false) {
      console_.note(
          fmt::format("The search of round {} is unreliable, so it adds no findings.", round));
      return;
    }
    FindingPool more;
    more.add_run({outputs_.folder / name}, dataset(), false, console_);
    add_lessons(without_leaks(more)
                    .unrelated_to(pool_.select(parts_.held_out), dataset())
                    .unrelated_to(pool_.select(parts_.validation), dataset()),
                {});
  }

  std::optional<oracle::Model> train_rounds() {
    add_lessons(pool_.select(parts_.training), pool_.set.select(parts_.validation));
    std::optional<oracle::Model> model;
    for (int round = 1; round <= rounds_; ++round) {
      if (model && !console_.stop_requested()) add_lessons_from_search(*model, round);
      if (console_.stop_requested()) break;
      options_.stage = rounds_ > 1 ? fmt::format("repair, round {}", round) : "repair";
      options_.journal = journal_.part(options_.stage);
      oracle::Repaired repaired = oracle::repair(graph_, real_, findings_, share_, options_,
                                                 random_.fork("fit", round), console_);
      // A finished round is worth more than the start of another.
      if (console_.stop_requested() && (model || repaired.kept_steps == 0)) break;
      graph_ = std::move(repaired.graph);
      model = saved_model(graph_, outputs_.model, dataset());
      model->save_card(outputs_.card);
      result_["rounds"].push_back({{"findings", findings_.training.count()},
                                   {"steps", repaired.steps},
                                   {"kept_steps", repaired.kept_steps}});
      result_["steps"] = result_.value("steps", std::int64_t{0}) + repaired.steps;
    }
    return model;
  }

  std::optional<oracle::Model> train_control() {
    if (!has_control_ || console_.stop_requested()) return {};
    oracle::Graph graph = start_;
    for (int round = 1; round <= rounds_; ++round) {
      options_.stage = rounds_ > 1 ? fmt::format("control, round {}", round) : "control";
      options_.journal = journal_.part(options_.stage);
      options_.budget = {result_["rounds"][round - 1]["steps"].get<std::int64_t>(), {}};
      // As many real images stand in for the findings, so that they are repeated and posed alike.
      const oracle::Lessons stand_ins{
          data::sample_of(real_.training, result_["rounds"][round - 1]["findings"],
                          random_.fork("control")),
          {}};
      graph = oracle::repair(graph, real_, stand_ins, share_, options_, random_.fork("fit", round),
                             console_)
                  .graph;
    }
    if (console_.stop_requested()) return {};
    return saved_model(graph, outputs_.control(), dataset());
  }

  void report(const oracle::Model& repaired, const data::ImageSet& held_out) {
    result_["findings"].update({{"training", result_["rounds"][0]["findings"]},
                                {"validation", findings_.validation.count()}});
    result_.update({{"verdict", repair_verdict(result_)},
                    {"labels", "model-labelled"},
                    {"output", outputs_.model},
                    {"card", outputs_.card},
                    {"report", outputs_.report()},
                    {"interrupted", console_.stop_requested()},
                    {"notes", console_.notes()},
                    {"warnings", console_.warnings()}});
    const data::ImageSet some = data::sample_of(held_out, kExamples, random_);
    const Matrix before = original().log_probabilities(some.images);
    const Matrix after = repaired.log_probabilities(some.images);
    const std::vector<std::string>& names = dataset().class_names;
    std::vector<RepairExample> examples;
    for (std::size_t row = 0; row < some.count(); ++row) {
      const auto at = static_cast<Index>(row);
      examples.push_back({data::select(some.images, {&row, 1}), names[some.labels[row]],
                          data::answer_name(names, oracle::answer_of(before, at)),
                          data::answer_name(names, oracle::answer_of(after, at))});
    }
    data::write_file(outputs_.json(), to_text(with_stored_paths(result_, outputs_.folder)));
    data::write_file(outputs_.report(), repair_page(result_, examples));
    console_.result(repair_text(result_), result_);
  }

  Console& console_;
  data::Random random_;
  SelectionChoice selection_;
  int rounds_;
  double share_;
  bool has_control_;
  Resuming resuming_;
  Outputs outputs_;
  Path journal_path_;
  std::string identity_;
  data::Journal journal_;
  Inputs inputs_;
  oracle::Graph graph_{{1}};  ///< The model as it stands.
  oracle::Graph start_{{1}};
  FindingPool pool_;
  oracle::Partition parts_;
  oracle::Lessons real_;
  oracle::Lessons findings_;
  data::ImageSet measuring_;
  oracle::FitOptions options_;
  std::unique_ptr<FreshSearch> search_;
  Json result_;
};

}  // namespace

Exit retrain(const Arguments& arguments, Console& console) {
  const data::Lock lock(arguments.path("output"), data::Lock::Kind::file);
  return Retraining(arguments, console).perform();
}

}  // namespace faultline::apps
