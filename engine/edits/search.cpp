#include "engine/edits/search.hpp"

#include <fmt/format.h>

#include <numeric>

#include "core/error.hpp"
#include "core/ranks.hpp"
#include "core/text.hpp"
#include "data/picture_reader.hpp"
#include "data/sets.hpp"
#include "data/transforms.hpp"
#include "engine/edits/referee.hpp"
#include "engine/figures/blind_spots.hpp"
#include "engine/figures/measurement.hpp"
#include "engine/inputs/photos.hpp"
#include "engine/runs/answer_journal.hpp"
#include "engine/runs/earlier_search.hpp"
#include "engine/runs/resume.hpp"
#include "engine/runs/run_writer.hpp"
#include "engine/runs/search_plan.hpp"
#include "engine/weaknesses/examples.hpp"
#include "engine/weaknesses/learned.hpp"
#include "search/edits.hpp"
#include "search/learned_edits.hpp"

namespace faultline {
namespace {

/// The most of the time that is left which each stage may take, in their order. The search for
/// findings has a first look, so that there soon are some, and then all that the others leave.
constexpr double kReadingShare = 0.1;
constexpr double kRefereeShare = 0.2;
constexpr double kFirstLookShare = 0.04;
constexpr double kMeasuringShare = 0.08;
constexpr double kLookAlikeShare = 0.12;
constexpr double kEditWeaknessShare = 0.93;
constexpr double kLearnedShare = 0.7;
/// Of the queries, where learned edits are still to come.
constexpr std::int64_t kQueriesPerFirstLook = 5;
constexpr std::size_t kJudgedMistakes = 30;

class EditRun {
 public:
  EditRun(Inputs inputs, SearchOptions options, Job& job, const Stopwatch& clock)
      : inputs_(std::move(inputs)),
        options_(std::move(options)),
        job_(job),
        clock_(clock),
        plan_(options_, search::kEditsMethod),
        folder_{options_.output.path},
        resuming_(options_.output) {
    options_.show_sources = may_show_real_images(inputs_.dataset, options_);
    folder_.claim(Outputs(job, options_.output), inputs_.models.size(), false);
    std::ignore = edit_ranges(options_, editing_shape(inputs_));
    std::ignore = given_editor(options_, inputs_.dataset);
  }

  RunResult perform() {
    const auto backbone = open_backbone(options_.referee, job_);
    std::optional<EarlierSearch> earlier =
        resuming_.is_asked ? EarlierSearch::in(folder_) : std::nullopt;
    // The findings so far name rows of the sample, so it must not come out shorter.
    decode_sample(inputs_, earlier ? std::nullopt : share_of_time(kReadingShare), job_);
    split_ = RefereeSplit::of(inputs_.dataset);
    const RefereeChoice choice(options_.referee, &inputs_.dataset, inputs_.models, job_);
    RunResult start = description(choice);
    if (const auto difference =
            earlier ? earlier->difference_from(start, inputs_.models) : std::nullopt) {
      resuming_.give_up(folder_.path, *difference + " has changed");
      earlier.reset();
    } else if (!earlier) {
      folder_.require_no_orphans(resuming_);
    }
    if (const auto result = earlier ? earlier->finished_result(plan_.settings, job_) : std::nullopt)
      return *result;

    const data::ImageShape shape = editing_shape(inputs_);
    const oracle::EmbeddingReferee referee =
        fit_referee(backbone, split_ ? split_->for_referee : inputs_.dataset.training(),
                    inputs_.dataset, shape, options_, choice, share_of_time(kRefereeShare), job_);
    start.referee = referee_info(referee, choice);
    start.reliable = is_reliable_for(referee, inputs_.models, options_, job_);
    search::Evaluator evaluator(classifiers_of(inputs_.models), referee.tests(),
                                inputs_.dataset.class_names, shape, plan_.budget);
    if (earlier) {
      evaluator.resume(earlier->state(),
                       searched_seconds_ = earlier_seconds_ = earlier->summary().seconds);
      start.resumptions = earlier->summary().resumptions + 1;
    }
    return search_and_report(evaluator, referee, start);
  }

 private:
  [[nodiscard]] std::optional<double> share_of_time(double share) const {
    if (!plan_.budget.seconds) return {};
    return share *
           std::max(0.0, 0.99 * *plan_.budget.seconds - clock_.seconds() - earlier_seconds_ - 1);
  }

  [[nodiscard]] RunResult description(const RefereeChoice& choice) const {
    RunResult result{describe_inputs(inputs_)};
    const std::string hash = hash_of(inputs_.dataset.whole_measuring());
    // The findings then name rows of one half.
    result.data.measuring_sha256 = is_halved() ? sha256_of_text(hash + "halved") : hash;
    result.command = job_.command();
    result.method = search::kEditsMethod;
    result.seed = options_.seed;
    result.settings = plan_.settings;
    result.referee = choice.info();
    return result;
  }

  [[nodiscard]] bool is_halved() const { return split_ && split_->to_edit; }

  /// The measuring images that the referee has not seen, in the shape of the findings.
  const data::ImageSet& sources() {
    const data::ImageSet& real =
        split_ && split_->to_edit ? *split_->to_edit : inputs_.dataset.measuring();
    const data::ImageShape shape = editing_shape(inputs_);
    if (real.images.shape == shape) return real;
    if (!scaled_)
      scaled_ = {data::converted(real.images, shape), real.labels, real.groups, real.columns};
    return *scaled_;
  }

  std::vector<std::size_t> source_rows() {
    std::vector<std::size_t> rows(sources().count());
    std::iota(rows.begin(), rows.end(), 0);
    return rows;
  }

  /// It may find the search unreliable.
  Measurement measure(RunResult& start, const oracle::EmbeddingReferee& referee) {
    const data::Dataset& dataset = inputs_.dataset;
    const data::ImageSet& real = dataset.whole_measuring();
    const Answers answers =
        answers_on(inputs_.models, real, dataset, job_, share_of_time(kMeasuringShare), journal_);
    Measurement measured = measurement_of(start, answers);
    if (warn_of_stronger_models(referee.calibration(), measured, job_)) start.reliable = false;
    const data::Framing framing = dataset.framing.value_or(data::Framing{editing_shape(inputs_)});
    const data::Images seen =
        split_ ? data::converted(split_->for_referee.images, framing.shape) : data::Images();
    for (std::size_t model = 0;
         const auto& rows : mistakes_of(answers, (split_ ? 2 : 1) * kJudgedMistakes)) {
      if (!rows.empty() && !job_.stop_requested()) {
        const data::ImageSet wrong =
            framed_sample(real.select(rows), dataset, framing, rows.size(), {}, job_);
        measured.models[model].mistakes_seen =
            share_seen(wrong.select(data::rows_absent_from(wrong.images, seen)), referee.tests());
      }
      ++model;
    }
    return measured;
  }

  void search_for(std::optional<double> seconds, search::Method& method,
                  search::Evaluator& evaluator, RunWriter& writer) {
    evaluator.go_on(searched_seconds_, seconds);
    if (job_.stop_requested() || method.is_over(evaluator)) return;
    Stopwatch since_saved;
    search::run(method, evaluator, job_, [&] {
      if (since_saved.seconds() < resuming_.seconds) return;
      writer.save();
      since_saved = {};
    });
    searched_seconds_ = evaluator.seconds();
    writer.save();
  }

  void find_weaknesses_with(const oracle::Backbone& backbone, search::Evaluator& evaluator) {
    std::optional<Budget> budget = plan_.weakness_budget(0, usual_weakness_queries(inputs_));
    if (!budget || job_.stop_requested()) return;
    budget->seconds = share_of_time(kEditWeaknessShare);
    double embedding_seconds = share_of_time(kLookAlikeShare).value_or(INFINITY);
    const auto embed = [&](data::ImageView images) {
      Matrix embeddings;
      for (std::size_t row = 0; row < images.count(); row = embeddings.rows()) {
        if (embedding_seconds <= 0 || job_.stop_requested()) return thumbnail_features(images);
        const Stopwatch clock;
        append_rows(embeddings, backbone.embed(images.slice(
                                    row, std::min<std::size_t>(16, images.count() - row))));
        embedding_seconds -= clock.seconds();
      }
      return embeddings;
    };
    FoundWeaknesses found = find_weaknesses(inputs_, options_, *budget, embed, job_, journal_);
    if (!found.search) return;
    add_learned_weaknesses(inputs_, options_, share_of_time(kLearnedShare), folder_, job_, found);
    data::save_weakness_images(found.images, folder_.weaknesses());
    weaknesses_ = std::move(found);
    evaluator.go_on(searched_seconds_, {});
    add_examples(sources(), source_rows(), Random(options_.seed), evaluator, weaknesses_,
                 [&] { return job_.stop_requested() || share_of_time(1) == 0.0; });
    searched_seconds_ = evaluator.seconds();
  }

  RunResult search_and_report(search::Evaluator& evaluator, const oracle::EmbeddingReferee& referee,
                              const RunResult& start) {
    std::vector<std::string> names(sources().files.size());
    std::ranges::transform(sources().files, names.begin(), data::short_name);
    evaluator.name_sources(std::move(names));
    const std::optional<int> wrong = options_.method.wrong;
    const Random random = Random(options_.seed).fork("search", evaluator.funnel().queries);
    std::unique_ptr<search::Method> method = search::make_edit_search(
        {sources(), edit_ranges(options_, sources().images.shape), random,
         options_.method.population, wrong ? std::optional<Index>(*wrong - 1) : std::nullopt,
         options_.show_sources});
    Measurement measured = start;
    RunWriter writer{.folder = folder_,
                     .models = inputs_.models,
                     .evaluator = evaluator,
                     .method = *method,
                     .weaknesses = weaknesses_,
                     .start = start,
                     .is_resumed = start.resumptions > 0,
                     .appends = true,
                     .job = job_};
    const auto finish = [&](bool interrupted) {
      evaluator.go_on(searched_seconds_, {});
      writer.end_search();
      data::Gallery gallery;
      if (options_.show_sources) add_sources(evaluator.findings(), sources().images, gallery);
      return writer.finish(interrupted, measured, findings_scores(evaluator.findings(), referee),
                           {}, std::move(gallery));
    };

    journal_ = open_answer_journal(folder_, start, options_, job_);
    job_.work_begins();
    writer.begin();
    const std::optional<Budget> weaknesses =
        plan_.weakness_budget(0, usual_weakness_queries(inputs_));
    if (plan_.budget.count && weaknesses &&
        wants_learned_edits(options_, weaknesses->count.value_or(0)))
      evaluator.allow_queries(*plan_.budget.count / kQueriesPerFirstLook);
    search_for(share_of_time(kFirstLookShare), *method, evaluator, writer);
    evaluator.allow_queries(plan_.budget.count);
    measured = measure(writer.start, referee);
    try {
      find_weaknesses_with(referee.backbone(), evaluator);
      method = search::with_learned_edits(std::move(method), weaknesses_.learned, sources(),
                                          source_rows(), random);
      search_for(share_of_time(1), *method, evaluator, writer);
    } catch (const std::exception&) {
      job_.warn("The search stopped early on an error. The findings up to then are kept.");
      std::ignore = finish(true);
      throw;
    }
    if (job_.stop_requested())
      job_.warn("The search was interrupted. The findings up to then are kept.");
    if (method->reached_goal())
      job_.note("The search ended early: it had no edit to try, or its findings fill 500 MiB.");
    return finish(job_.stop_requested());
  }

  Inputs inputs_;
  SearchOptions options_;
  Job& job_;
  const Stopwatch& clock_;
  SearchPlan plan_;
  RunFolder folder_;
  Resuming resuming_;
  std::optional<RefereeSplit> split_;
  std::optional<data::ImageSet> scaled_;
  data::Journal journal_;
  FoundWeaknesses weaknesses_;
  double earlier_seconds_ = 0;   ///< Of the search that is being resumed.
  double searched_seconds_ = 0;  ///< For findings, those included.
};

}  // namespace

bool may_search_edits(const SearchOptions& options) {
  if (lower(options.method.name) == search::kEditsMethod) {
    if (names_a_generator(options) || ranks::count() > 1)
      throw InputError(
          "--method", "edits uses no generator, and runs on one rank",
          "Leave the generator's options and the launcher out, or choose another method.");
    return true;
  }
  MethodOptions method = options.method;
  method.pose = MethodOptions().pose;
  const RunFolder folder{options.output.path};
  const bool resumes_training =
      options.output.resume && (exists(folder.generator()) || folder.is_in_training());
  return !insists_on_method(method) && !names_a_generator(options) && !resumes_training &&
         ranks::count() == 1;
}

RunResult search_edits(Inputs inputs, SearchOptions options, Job& job, const Stopwatch& clock) {
  return EditRun(std::move(inputs), std::move(options), job, clock).perform();
}

}  // namespace faultline
