#include "engine/weaknesses/learned.hpp"

#include <fmt/format.h>

#include <numeric>
#include <ranges>

#include "core/ranks.hpp"
#include "core/text.hpp"
#include "data/sets.hpp"
#include "data/transforms.hpp"
#include "engine/figures/generator.hpp"
#include "engine/options/training.hpp"
#include "engine/report/undecided_words.hpp"
#include "engine/runs/editor_run.hpp"
#include "engine/runs/search_plan.hpp"
#include "engine/runs/training_run.hpp"
#include "search/weaknesses/learned.hpp"
#include "search/weaknesses/merging.hpp"

namespace faultline {
namespace {

/// After a smaller search for named weaknesses, learned edits are tried only when asked for.
constexpr std::int64_t kFewestNamedQueries = 20'000;
constexpr std::int64_t kNamedQueriesPerLearned = 5;
constexpr std::int64_t kNamedQueriesPerStep = 150;
constexpr std::int64_t kFewestLearnedQueries = 2500;
constexpr std::int64_t kFewestAimedSteps = 60;
constexpr std::int64_t kPlainEditorSteps = 100;
/// An image's pass with gradients costs about so many queries.
constexpr std::int64_t kQueriesPerGradient = 5;
/// Shares of the time.
constexpr double kAimingShare = 0.6;
constexpr double kPlainTrainingShare = 0.15;
constexpr std::size_t kMostEditorImages = 4000;
/// The edits of a claim with this drop are worth trying for findings.
constexpr double kPromisingDrop = 0.05;

bool leaves_out(const SearchOptions& options, const char* part) {
  return std::ranges::count(options.weaknesses.without, part) > 0;
}

class LearnedStage {
 public:
  LearnedStage(const Inputs& inputs, const SearchOptions& options, std::optional<double> seconds,
               const FoundWeaknesses& named, Job& job)
      : inputs_(inputs),
        options_(options),
        seconds_(seconds),
        named_queries_(named.asked_queries),
        queries_per_second_(named.queries_per_second),
        affordable_(-ranks::greatest(seconds ? -*seconds * named.queries_per_second : -1e15)),
        job_(job) {}

  [[nodiscard]] bool lacks_time() const { return affordable_ < kFewestLearnedQueries; }
  /// How much longer a command must take, since learned edits get about a quarter of its time.
  [[nodiscard]] double fewest_seconds() const {
    return 4 * static_cast<double>(kFewestLearnedQueries) / queries_per_second_;
  }

  /// Why it cannot begin, as a clause.
  [[nodiscard]] std::optional<std::string> obstacle() const {
    if (lacks_time()) return "--time left too little for them";
    if (inputs_.dataset.class_count() > gan::kMostEditorClasses)
      return fmt::format("an editor takes at most {} classes",
                         with_commas(gan::kMostEditorClasses));
    return {};
  }

  [[nodiscard]] Budget search_budget() const {
    return {std::max(kFewestLearnedQueries, named_queries_ / kNamedQueriesPerLearned)};
  }

  /// It learns from the searched images alone, so the held-out ones stay a fair test.
  std::optional<gan::Editor> train(const search::Trials& trials, const RunFolder& folder,
                                   LearnedSearch& told) {
    EditorRun run{.real = searched_images(trials),
                  .class_names = inputs_.dataset.class_names,
                  .targets = targets(trials.setup.shape),
                  .start = given_editor(options_, inputs_.dataset),
                  .options = gan_editing(options_.training, options_.seed)};
    told.is_aimed = !run.targets.graphs.empty();
    run.options.uses_discriminator = !leaves_out(options_, "discriminator");
    run.options.uses_coverage = !leaves_out(options_, "coverage");
    run.options.budget = {kPlainEditorSteps, share_of_time(kPlainTrainingShare)};
    if (told.is_aimed)
      run.options.budget = {std::clamp(named_queries_ / kNamedQueriesPerStep, kFewestAimedSteps,
                                       gan::kUsualEditorSteps),
                            share_of_time(kAimingShare)};
    if (leaves_out(options_, "training") || (run.start && !told.is_aimed)) run.options.budget = {0};

    const auto trained =
        run.perform(folder.editor(), Resuming(options_.output), job_,
                    [&](const auto& editor) { gan::save_editor_file(editor, folder.editor()); });
    if (!trained) {
      told.unused_because = "the editor's training failed: " + run.trouble;
      return {};
    }
    told.editor = editor_info(*trained);
    if (told.is_aimed)
      told.gradient_passes =
          trained->steps * gan::editor_batch(trials.setup.shape) * ranks::count();
    return trained->editor;
  }

  [[nodiscard]] std::optional<double> share_of_time(double share) const {
    return seconds_ ? std::optional(share * std::max(0.0, *seconds_ - clock_.seconds()))
                    : std::nullopt;
  }

 private:
  [[nodiscard]] data::ImageSet searched_images(const search::Trials& trials) const {
    std::vector<std::size_t> rows;
    for (const auto& [label, members] : trials.searched())
      std::ranges::copy(
          members | std::views::take(1 + kMostEditorImages / trials.searched().size()),
          std::back_inserter(rows));
    const data::ImageSet some = trials.setup.images.select(rows);
    return {data::converted(some.images, trials.setup.shape), some.labels};
  }

  /// None unless every model gives gradients: aiming at one alone would not be the same search for
  /// both.
  [[nodiscard]] gan::TargetModels targets(data::ImageShape shape) const {
    const auto needed =
        static_cast<double>(kFewestAimedSteps * gan::editor_batch(shape) * kQueriesPerGradient);
    if (options_.method.black_box || leaves_out(options_, "gradients") ||
        leaves_out(options_, "training") || inputs_.models.size() > gan::kAims ||
        kAimingShare * affordable_ < needed)
      return {};
    const auto found = targets_of(inputs_.models, shape);
    return found && found->graphs.size() == inputs_.models.size() ? *found : gan::TargetModels();
  }

  const Inputs& inputs_;
  const SearchOptions& options_;
  Stopwatch clock_;
  std::optional<double> seconds_;
  std::int64_t named_queries_;
  double queries_per_second_;
  double affordable_;  ///< The queries that the time would allow.
  Job& job_;
};

/// Each kind of field alone, all together, and what the search for weaknesses has bred.
std::vector<search::Rule> families_of(const gan::Editor& editor,
                                      const search::LearnedWeaknesses& searched,
                                      std::optional<int> wrong_model) {
  std::vector<data::Fields> kinds = data::field_kinds(editor.layout().channels);
  data::Fields& all = kinds.emplace_back(editor.layout().field_count());
  std::iota(all.begin(), all.end(), 0);
  std::optional<int> aim;
  if (wrong_model) aim = std::min(*wrong_model, gan::kAims) - 1;
  std::vector<search::Rule> rules;
  rules.reserve(kinds.size());
  for (const data::Fields& kind : kinds)
    rules.push_back({.learned = std::make_shared<search::LearnedCondition>(
                         search::LearnedCondition{editor, aim, kind})});
  for (const search::MeasuredClaim& claim : searched.measured) {
    const int weaker = claim.comparison.weaker + 1;
    if (claim.counts.drop() >= kPromisingDrop && wrong_model.value_or(weaker) == weaker)
      rules.push_back(claim.rule);
  }
  return rules;
}

void add_claims(const search::LearnedWeaknesses& searched, const search::WeaknessSetup& setup,
                FoundWeaknesses& found, LearnedSearch& told) {
  told.queries = searched.queries;
  for (const search::MeasuredClaim& claim : searched.measured)
    told.claims.push_back({claim.comparison.weaker,
                           claim.rule.classes,
                           claim.held_out.empty() ? "" : learned_words(claim, setup),
                           claim.counts.drop(),
                           {claim.decision.interval.low, claim.decision.interval.high},
                           claim.decision.allowed});
  for (const search::MeasuredClaim& claim : searched.confirmed) {
    if (search::MeasuredClaim* named = search::explanation_of(claim, found.claims)) {
      if (std::ranges::none_of(named->related,
                               [](const search::Rule& rule) { return rule.learned != nullptr; }))
        named->related.push_back(claim.rule);
    } else {
      found.claims.push_back(claim);
    }
  }
  search::sort_by_importance(found.claims);
}

}  // namespace

bool wants_learned_edits(const SearchOptions& options, std::int64_t queries) {
  const std::string& list = options.weaknesses.edits;
  if (!data::allows_learned_edits(list)) return false;
  const bool is_asked_for = lower(trim(list)) != "all" || !options.weaknesses.editor.empty();
  return is_asked_for || (queries >= kFewestNamedQueries && !insists_on_method(options.method) &&
                          options.method.pose == MethodOptions().pose);
}

std::optional<gan::TrainedEditor> given_editor(const SearchOptions& options,
                                               const data::Dataset& dataset) {
  if (!options.weaknesses.editor.empty()) return require_editor(options.weaknesses.editor, dataset);
  const Path& generator = options.generator.path;
  if (!is_one_of(extension_of(generator), {".h5", ".hdf5"})) return {};
  // The generator's own checks have passed, so other names of the classes are no reason to stop.
  std::optional<gan::TrainedEditor> trained = gan::load_editor(generator);
  return trained && !trained->health.trouble() ? trained : std::nullopt;
}

void add_learned_weaknesses(const Inputs& inputs, const SearchOptions& options,
                            std::optional<double> seconds, const RunFolder& folder, Job& job,
                            FoundWeaknesses& found, const Scope& scope) {
  if (!found.search || !wants_learned_edits(options, found.asked_queries)) return;
  LearnedSearch& told = found.search->learned.emplace();
  LearnedStage stage(inputs, options, seconds, found, job);
  told.unused_because = stage.obstacle();
  const auto leave_undecided = [&](const std::string& needs) {
    if (inputs.models.size() == 1) return;
    found.undecided.push_back(undecided_of(
        {.model = static_cast<int>(inputs.models.size()) - 1,
         .other_model = 0,
         .conditions = {{.edit = data::kLearnedEdit}},
         .interval = {-1, 1}},
        needs + " `--edits all,learned=0` leaves learned edits out.", names_of(inputs)));
  };
  if (told.unused_because)
    return leave_undecided(stage.lacks_time() ? time_needed(options.budget.seconds.value_or(0) +
                                                            stage.fewest_seconds())
                                              : "An editor needs fewer classes.");
  job.say(found.list.empty() ? "Named edits show no weakness. Learned edits are next."
                             : "Named edits show the following. Learned edits are next.");
  for (const Weakness& weakness : found.list) job.say(weakness.text);
  found.is_told = true;

  search::WeaknessSetup setup = weakness_setup(inputs, options, stage.search_budget(), scope);
  setup.stage = "learned edits";
  setup.journal = found.journal.part("learned");
  search::Trials trials(setup, job);
  const std::optional<gan::Editor> editor = stage.train(trials, folder, told);
  if (editor) {
    if (const auto left = stage.share_of_time(0.8)) trials.fit_budget_to_time(*left);
    const search::LearnedWeaknesses searched =
        search::find_learned_weaknesses(trials, *editor, !leaves_out(options, "evolution"));
    trials.journal().save();
    job.progress(setup.stage, 1, with_commas(searched.queries) + " queries");
    if (!job.stop_requested()) {
      add_claims(searched, setup, found, told);
      found.learned = families_of(*editor, searched, options.method.wrong);
      describe_claims(inputs, options, setup, found);
      add_open_claims(inputs, options, setup, searched, found);
    }
  } else {
    leave_undecided("The editor's training must succeed, as with a lower --learning-rate.");
  }
  if (job.stop_requested()) told.unused_because = "the search was interrupted";
}

}  // namespace faultline
