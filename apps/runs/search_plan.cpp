#include "apps/runs/search_plan.hpp"

#include <fmt/ranges.h>

#include "apps/options/inputs.hpp"
#include "apps/options/outputs.hpp"
#include "apps/runs/testbed.hpp"
#include "data/error.hpp"
#include "data/ranks.hpp"
#include "data/text.hpp"

namespace faultline::apps {
namespace {

constexpr std::int64_t kDefaultQueries = 50'000;
constexpr double kTrainingShare = 2.0 / 3;
constexpr double kMostTrainingShare = 0.85;
constexpr double kTuningShare = 0.25;
constexpr double kMostTuningSeconds = 300;
/// A shorter tuning finds less than the search would in its time.
constexpr double kLeastTuningSeconds = 15;
constexpr double kLeastTuningSteps = 150;
/// A pass with gradients costs about so many plain ones.
constexpr double kPassesPerGradient = 3;

search::FuzzOptions read_fuzz_options(const Arguments& arguments) {
  search::FuzzOptions options{.epsilon = arguments.number("epsilon", 0, 1000),
                              .step = arguments.number("step", 0, 1000),
                              .steps = arguments.count("ascent-steps", 1, 1000),
                              .threshold = arguments.number("guide-threshold", 0, 1),
                              .novelty = arguments.number("novelty", 0, 1e30)};
  if (arguments.has("criterion"))
    options.criterion = arguments.chosen<oracle::Criterion>(
        "criterion", std::span(oracle::kCriterionNames).first(oracle::kNeuronCriteria));
  return options;
}

/// Throws when `option` is given to a method that does not take it.
void require_for(bool takes_it, const Arguments& arguments, const std::string& option,
                 const std::string& method, const std::string& takers) {
  if (!takes_it && arguments.has(option))
    throw InputError("--" + option, method + " does not take it",
                     fmt::format("Use it with {}.", takers));
}

}  // namespace

Options fuzzer_options() {
  return joined(
      {{{"variant", "NAME", "A method's constraint, strategy or selection (docs/fuzzers.md)."},
        {"seeds", "QUEUE",
         "random, ib-sq, dfuzzer-ib, dfuzzer-fb, or a file from `seeds` (random)."},
        {"seed-count", "N", "Size of the seed queue (5,000)."},
        {"epsilon", "E", "A fuzzer's distance limit."},
        {"step", "S", "Size of a fuzzer's gradient step, or of its noise."},
        {"ascent-steps", "N", "Gradient steps from each pick."},
        {"criterion", "NAME", "The coverage that guides a fuzzer: nc, kmnc, nbc, snac or tknc."},
        {"guide-threshold", "T", "The threshold of its nc."},
        {"novelty", "D", "The squared distance from which tensorfuzz keeps a mutant."},
        {"keep-unvetted", "",
         "Keep a fuzzer's failures that the referee turns away, in RUN/unvetted.h5."}},
       seed_strategy_options()});
}

Options search_options(std::size_t model_count, const std::string& default_method) {
  return joined(
      {data_options(),
       output_options("RUN", "The folder for the findings, the summary and the report."),
       generator_options(),
       {{"method", "NAME",
         fmt::format("One of: {} ({}).", fmt::join(search::method_names(model_count), ", "),
                     default_method)},
        {"queries", "N", "Budget in images run through the models; repeatable (50,000)."},
        {"time", "TIME", "Budget for the whole command, such as 90s."},
        {"population", "N", "Size of each population of an evolving method."},
        {"pose", "RANGE",
         "How far nsga2, anchored and augment turn, scale and shift images: wide, mild or none "
         "(wide)."},
        {"wrong", "N", "Have nsga2 or anchored seek only the faults of model 1, or of model 2."},
        {"show-sources", "", "In the report, show each edited training image beside its finding."},
        {"black-box", "", "Use no gradients: do not tune the generator for the models."},
        {"tune-steps", "N", "Tune it for so many steps; repeatable."},
        {"tune-time", "TIME", "Tune it for so long (a quarter of the --time left, up to 5m)."},
        {"train-steps", "N", "Without --generator: the training's budget in steps."},
        {"train-time", "TIME", "Without --generator: its budget in time (two thirds of --time)."}},
       referee_options()});
}

SearchPlan::SearchPlan(const Arguments& arguments, std::size_t model_count,
                       const std::string& default_method)
    : method(&search::method_named(data::lower(arguments.text("method").value_or(default_method)),
                                   model_count)),
      budget{arguments.count("queries"), arguments.seconds("time")},
      black_box(arguments.flag("black-box")),
      training(read_training_options(arguments)),
      tuning(read_tuning_options(arguments)),
      goal{.share = arguments.number("coverage-goal", 0, 1),
           .most_findings = arguments.count("max-findings")},
      seeds(arguments, "seeds", "seed-count"),
      fuzzing(read_fuzz_options(arguments)),
      keep_unvetted(arguments.flag("keep-unvetted")),
      shows_sources(arguments.flag("show-sources")) {
  const std::string& name = method->name;
  for (const Option& option : without(fuzzer_options(), {"variant"}))
    require_for(method->source == search::Source::seeds, arguments, option.name, name,
                "a seed-based fuzzer");
  for (const char* option : {"coverage-goal", "max-findings"})
    require_for(name == "fuzzgan", arguments, option, name, "--method fuzzgan");
  require_for(name == "nsga2" || name == "anchored", arguments, "wrong", name,
              "--method nsga2 or anchored");
  require_for(!method->variants.empty(), arguments, "variant", name, "a method that has variants");
  require_for(method->needs.empty() || !black_box, arguments, "black-box", name,
              "a method that needs no " + method->needs);
  if (!method->variants.empty()) variant = arguments.choice("variant", method->variants);
  if (!budget.count && !budget.seconds) budget.count = kDefaultQueries;
  if (arguments.has("population")) population = arguments.size("population", 0, 1, 100'000);
  if (const auto wrong = arguments.count("wrong", 1, static_cast<std::int64_t>(model_count)))
    wrong_model = *wrong - 1;
  const std::string pose = arguments.choice("pose", {"wide", "mild", "none"});
  if (pose != "none") poses = pose == "wide" ? data::kWidePose : data::kMildPose;
  if (pose == "none" && name == "anchored")
    throw InputError("--pose", "anchored cannot change an image without poses",
                     "Use --pose mild, or a method that draws with a --generator.");
  training.budget = {arguments.count("train-steps"), arguments.seconds("train-time")};
  training.referee_only = !method->needs_generator();
  const auto or_null = [](const auto& value) { return value ? Json(*value) : Json(); };
  settings = {
      {"method", name},
      {"queries", or_null(budget.count)},
      {"seconds", or_null(budget.seconds)},
      {"population", or_null(population)},
      {"black_box", black_box},
      {"wrong", or_null(arguments.count("wrong"))},
      {"split", or_null(arguments.text("split"))},
      {"limit", or_null(arguments.count("limit"))},
      {"shape", or_null(arguments.text("shape"))},
      {"pose", {{"rotation", poses.rotation}, {"zoom", poses.zoom}, {"shift", poses.shift}}}};
  for (const Option& option : fuzzer_options()) {
    const auto text = arguments.text(option.name);
    if (text) settings[option.name] = Path(*text).is_absolute() ? data::last_name(*text) : *text;
  }
  if (goal.share) settings["coverage_goal"] = *goal.share;
  if (goal.most_findings) settings["max_findings"] = *goal.most_findings;
  if (const auto white = arguments.count("white")) settings["white"] = *white;
  if (data::ranks::count() > 1 && (goal.share || goal.most_findings))
    throw InputError(goal.share ? "--coverage-goal" : "--max-findings",
                     "several ranks cannot stop at one finding",
                     "Run it on one rank, or give a budget.");
  if (!variant.empty()) settings["variant"] = variant;
  if (must_tune() && model_count > 2)
    throw InputError("diff", "a generator is tuned for at most two models",
                     "Leave --tune-steps and --tune-time out.");
}

std::optional<double> SearchPlan::time_left(double elapsed) const {
  if (!budget.seconds) return {};
  return std::max(*budget.seconds / 10, 0.98 * *budget.seconds - elapsed - 1);
}

data::Budget SearchPlan::training_budget(double elapsed) const {
  data::Budget result = training.budget;
  if (const auto left = time_left(elapsed))
    result.seconds =
        std::min(result.seconds.value_or(kTrainingShare * *left), kMostTrainingShare * *left);
  return result;
}

bool SearchPlan::must_tune() const {
  return !black_box && method->needs_generator() &&
         (method->name == "fuzzgan" || tuning.budget.count || tuning.budget.seconds);
}

bool SearchPlan::is_free_to_choose(const Arguments& arguments) {
  return data::lower(arguments.text("pose").value_or("")) != "none" &&
         std::ranges::none_of(std::array{"method", "variant", "coverage-goal", "max-findings",
                                         "tune-steps", "tune-time"},
                              [&](const char* option) { return arguments.has(option); });
}

bool SearchPlan::may_tune() const {
  return must_tune() || (!black_box && method->name == "nsga2" && budget.seconds);
}

std::optional<data::Budget> SearchPlan::tuning_budget(double elapsed, double image_seconds) const {
  data::Budget result = tuning.budget;
  const auto left = time_left(elapsed);
  if (!left) return result;
  const double usual = result.count ? *left : std::min(kTuningShare * *left, kMostTuningSeconds);
  result.seconds = std::min(result.seconds.value_or(usual), kMostTrainingShare * *left);
  const double needed = std::max(kLeastTuningSeconds, kLeastTuningSteps * tuning.acgan.batch *
                                                          kPassesPerGradient * image_seconds);
  if (!must_tune() && *result.seconds < needed) return {};
  return result;
}

}  // namespace faultline::apps
