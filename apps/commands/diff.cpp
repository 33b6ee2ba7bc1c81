#include <fmt/ranges.h>

#include "apps/command.hpp"
#include "apps/inputs.hpp"
#include "apps/measurement.hpp"
#include "apps/report/report.hpp"
#include "apps/run_folder.hpp"
#include "apps/training.hpp"
#include "data/error.hpp"
#include "data/text.hpp"
#include "oracle/scores/probabilities.hpp"
#include "search/methods.hpp"

namespace faultline::apps {
namespace {

constexpr std::int64_t kDefaultQueries = 50'000;
constexpr double kTrainingShare = 2.0 / 3;
constexpr double kMostTrainingShare = 0.85;

struct Plan {
  const search::MethodEntry& method;
  data::Budget budget;
  std::optional<int> population;
  data::PoseRange poses;
  gan::TrainOptions training;
};

Plan read_plan(const Arguments& arguments) {
  Plan plan{.method = search::method_named(data::lower(arguments.text("method").value_or("nsga2"))),
            .budget = {arguments.count("queries"), arguments.seconds("time")},
            .training = read_training_options(arguments)};
  if (!plan.budget.count && !plan.budget.seconds) plan.budget.count = kDefaultQueries;
  if (arguments.has("population")) plan.population = arguments.size("population", 0, 1, 100'000);
  const std::string pose = arguments.choice("pose", {"wide", "mild", "none"});
  if (pose != "none") plan.poses = pose == "wide" ? data::kWidePose : data::kMildPose;
  plan.training.budget = {arguments.count("train-steps"), arguments.seconds("train-time")};
  plan.training.referee_only = !plan.method.needs_generator;
  return plan;
}

/// Throws unless the generator was trained on data like this.
void require_match(const gan::GeneratorFile& file, const Path& path, const data::Dataset& dataset) {
  const auto mismatch = [&](const std::string& cause) {
    return InputError(
        path, cause,
        "Give the generator that was trained on this data, or leave --generator out to train one.");
  };
  if (data::fitted(dataset.shape(), std::max(file.shape.height, file.shape.width)) != file.shape) {
    throw mismatch(fmt::format("it draws {} images, but the data's are {}", file.shape.describe(),
                               dataset.shape().describe()));
  }
  if (file.class_count() != dataset.class_count()) {
    throw mismatch(fmt::format("it knows {} classes, but the data has {}", file.class_count(),
                               dataset.class_count()));
  }
  if (file.class_names != dataset.class_names &&
      std::ranges::is_permutation(file.class_names, dataset.class_names)) {
    throw mismatch("it has the data's classes in another order");
  }
  const data::ImageSet some =
      dataset.training().select(data::Random(0).choose(500, dataset.training().count()));
  const double accuracy = oracle::accuracy(
      file.referee.judge.look(data::converted(some.images, file.shape)).log_probabilities,
      some.labels);
  if (accuracy < 0.75 * file.referee.calibration.accuracy - 1 / std::sqrt(some.count())) {
    throw mismatch(fmt::format("its referee labels {} of this data rightly, against {} of its own",
                               percent(accuracy, 0),
                               percent(file.referee.calibration.accuracy, 0)));
  }
}

void adopt_class_names(const std::vector<std::string>& names, const Arguments& arguments,
                       data::Dataset& dataset, Console& console) {
  const std::vector<std::string> numbers = data::numbered_classes(dataset.class_count());
  if (dataset.class_names == numbers) {
    dataset.class_names = names;
  } else if (names != numbers && names != dataset.class_names && !arguments.has("class-names")) {
    console.warn(
        "The generator's class names are not the data's. Check that they are the same classes in "
        "the same order.");
  }
}

/// Faults that come only from shrinking the images must not pass for the models' own.
void note_scaling(const Inputs& inputs, data::ImageShape shape, Console& console) {
  const auto& [dataset, models] = inputs;
  if (shape == dataset.shape()) return;
  console.note(fmt::format(
      "The data's {} images were scaled to the generator's size, {}. The findings have that size.",
      dataset.shape().describe(), shape.describe()));
  const data::ImageSet some =
      dataset.measuring().select(data::Random(0).choose(300, dataset.measuring().count()));
  for (const oracle::Model& model : models) {
    const double before = oracle::accuracy(model.log_probabilities(some.images), some.labels);
    const double after =
        oracle::accuracy(model.log_probabilities(data::converted(some.images, shape)), some.labels);
    if (after < before - 0.05) {
      console.warn(
          fmt::format("Scaling alone lowers the accuracy of {} from {} to {}, so some findings "
                      "show only that. Train the generator with a larger --size.",
                      model.title, percent(before, 0), percent(after, 0)));
    }
  }
}

/// A referee that is no better than its generator takes smudges for real images. The tested models
/// give a second opinion: on good samples, one of them is about as accurate as on real images.
bool draws_recognisably(const gan::Generator& generator, const std::vector<oracle::Model>& models,
                        const Json& measurement, Console& console) {
  data::Random random(0);
  const data::ImageSet samples = generator.sample(300, random);
  double on_samples = 0;
  double on_real = 0;
  for (std::size_t i = 0; i < models.size(); ++i) {
    on_samples = std::max(
        on_samples, oracle::accuracy(models[i].log_probabilities(samples.images), samples.labels));
    on_real = std::max(on_real, measurement["models"][i]["accuracy"].get<double>());
  }
  if (on_samples >= 0.85 * on_real) return true;
  console.warn(
      fmt::format("The generator's images are hard to recognise: the models get at most {} of "
                  "plain samples right, against {} of real images. "
                  "Use --method augment, which starts from real images, or train for longer.",
                  percent(on_samples, 0), percent(on_real, 0)));
  return false;
}

Json generator_json(const gan::GeneratorFile& file, const Path& path) {
  return {{"path", std::filesystem::absolute(path).lexically_normal()},
          {"sha256", data::sha256_of_file(path)},
          {"shape", {file.shape.height, file.shape.width, file.shape.channels}},
          {"steps", file.steps},
          {"quality", quality_json(file)}};
}

Json settings_json(const Plan& plan, const Arguments& arguments) {
  const auto or_null = [](const auto& value) { return value ? Json(*value) : Json(); };
  return {{"method", plan.method.name},
          {"queries", or_null(plan.budget.count)},
          {"seconds", or_null(plan.budget.seconds)},
          {"population", or_null(plan.population)},
          {"split", or_null(arguments.text("split"))},
          {"limit", or_null(arguments.count("limit"))},
          {"shape", or_null(arguments.text("shape"))},
          {"pose",
           {{"rotation", plan.poses.rotation},
            {"zoom", plan.poses.zoom},
            {"shift", plan.poses.shift}}}};
}

Exit run(const Arguments& arguments, Console& console) {
  const data::Stopwatch clock;
  Plan plan = read_plan(arguments);
  const RunFolder folder{arguments.path("output")};
  const bool trains = !arguments.has("generator");
  const Path generator_path = trains ? folder.generator() : arguments.path("generator");
  std::optional<gan::GeneratorFile> given;
  if (!trains) given = gan::load_generator_file(generator_path);
  if (given && plan.method.needs_generator) std::ignore = given->require_generator(generator_path);
  Inputs inputs = load_inputs(arguments, console, operand_cards(arguments));
  data::Dataset& dataset = inputs.dataset;
  given ? require_match(*given, generator_path, dataset) : gan::require_trainable(dataset);
  if (given) adopt_class_names(given->class_names, arguments, dataset, console);
  folder.claim(arguments, inputs.models.size(), trains);
  const Json measurement = measure(inputs.models, dataset);

  const auto time_left = [&](double limit) {
    return std::max(limit / 10, 0.98 * limit - clock.seconds() - 0.5);
  };
  const data::Stopwatch training_clock;
  if (trains) {
    if (plan.budget.seconds) {
      const double left = time_left(*plan.budget.seconds);
      plan.training.budget.seconds = std::min(
          plan.training.budget.seconds.value_or(kTrainingShare * left), kMostTrainingShare * left);
    }
    console.say(fmt::format("No --generator was given, so {} is trained first, and kept as {}.",
                            plan.method.needs_generator ? "one" : "a referee",
                            generator_path.native()));
  }
  const gan::GeneratorFile file =
      given ? std::move(*given) : train_and_save(dataset, plan.training, generator_path, console);
  const double training_seconds = trains ? training_clock.seconds() : 0;
  if (console.stop_requested()) {
    console.result(
        "Interrupted before the search.\n" +
            (file.generator ? "Go on with --generator " + generator_path.native() + "\n" : ""),
        {{"interrupted", true}, {"generator", {{"path", generator_path}}}});
    return kInterrupted;
  }
  for (const std::string& warning : file.warnings()) console.warn(warning);
  note_scaling(inputs, file.shape, console);
  const bool recognisable =
      !plan.method.needs_generator || draws_recognisably(file.require_generator(generator_path),
                                                         inputs.models, measurement, console);

  data::ImageSet& real = dataset.splits.at(dataset.training_split());
  const std::string data_hash = data::sha256(real.images.pixels);
  if (real.images.shape != file.shape) real.images = data::converted(real.images, file.shape);
  const auto method = plan.method.make({file.generator ? &*file.generator : nullptr, real,
                                        data::Random(plan.training.seed).fork("search"),
                                        plan.population, plan.poses});
  data::Budget budget = plan.budget;
  if (budget.seconds) budget.seconds = time_left(*budget.seconds);
  search::Campaign campaign({&inputs.models.front(), &inputs.models.back()}, file.referee,
                            dataset.class_names, file.shape, budget);
  catch_interrupts();
  std::exception_ptr failure;
  try {
    search::run(*method, campaign, console);
  } catch (const std::exception&) {
    failure = std::current_exception();
    console.warn("The search stopped early on an error. The findings up to then are kept.");
  }
  if (console.stop_requested())
    console.warn("The search was interrupted. The findings up to then are kept.");

  Json summary = campaign_json(campaign);
  data::save_findings(campaign.findings(), folder.findings());
  summary.update(measurement);
  summary["data"]["training_sha256"] = data_hash;
  summary.update({{"command", "diff"},
                  {"method", plan.method.name},
                  {"seed", plan.training.seed},
                  {"settings", settings_json(plan, arguments)},
                  {"interrupted", console.stop_requested() || failure != nullptr},
                  {"reliable", recognisable && !gan::is_weak(file.referee.calibration)},
                  {"training_seconds", training_seconds},
                  {"generator", generator_json(file, generator_path)},
                  {"referee", referee_json(file.referee)},
                  {"notes", console.notes()},
                  {"warnings", console.warnings()},
                  {"report", folder.report()}});
  summary["verdict"] = verdict_of(summary);
  summary.update(machine_json());
  data::write_file(folder.summary(), to_text(summary));
  for (std::size_t i = 0; i < inputs.models.size(); ++i) inputs.models[i].save_card(folder.card(i));
  data::write_file(folder.report(), report_page(summary, campaign, real));
  if (failure) std::rethrow_exception(failure);
  console.result(report_text(summary), summary);
  return console.stop_requested() ? kInterrupted : kDone;
}

}  // namespace

Command diff_command() {
  std::vector<std::string> names;
  for (const search::MethodEntry& entry : search::methods()) names.push_back(entry.name);
  return {
      "diff",
      "A B --data D [--generator gen.h5] -o RUN",
      "Find realistic images on which two models disagree, and report them.",
      2,
      2,
      joined(
          {data_options(),
           output_options("RUN", "The folder for the findings, the summary and the report."),
           {{"generator", "gen.h5", "From `train`. Without it, one is trained and kept in RUN."},
            {"method", "NAME", fmt::format("One of: {} (nsga2).", fmt::join(names, ", "))},
            {"queries", "N", "Budget in images run through the models; repeatable (50,000)."},
            {"time", "TIME", "Budget for the whole command, such as 90s."},
            {"population", "N", "Size of each population of nsga2 or diffgan."},
            {"pose", "RANGE",
             "How far nsga2 and augment turn, scale and shift images: wide, mild or none (wide)."},
            {"train-steps", "N", "Without --generator: the training's budget in steps."},
            {"train-time", "TIME",
             "Without --generator: its budget in time (two thirds of --time). The options below "
             "are for that training too."}},
           training_options()}),
      run};
}

}  // namespace faultline::apps
