#include <cmath>

#include "apps/commands.hpp"
#include "apps/presets.hpp"
#include "core/budget.hpp"
#include "core/random.hpp"
#include "data/images.hpp"
#include "data/results/findings.hpp"
#include "data/results/json.hpp"
#include "data/results/results.hpp"
#include "engine/options.hpp"
#include "engine/options/tables.hpp"
#include "engine/runs/search_plan.hpp"
#include "gan/figures.hpp"
#include "gan/generator_file.hpp"
#include "tests/apps/cli.hpp"
#include "tests/fixtures.hpp"
#include "tests/support.hpp"

namespace faultline::tests {
namespace {

/// The example model behind an operation that only ONNX Runtime knows.
Path black_box() {
  return written(scratch() / "box.onnx",
                 as_black_box(contents(source_file("examples/pruned.onnx"))));
}

}  // namespace

TEST_SUITE_BEGIN("apps");

TEST_CASE("fuzz tunes once, stops at its goal, and agrees with coverage") {
  const Path run = scratch();
  const Words words =
      example_fuzz(run, {"--method", "fuzzgan", "--tune-steps", "100", "--queries", "1500"});
  const Json summary = succeeded(words);
  CHECK(summary["method"] == "fuzzgan");
  CHECK(summary["gradient_passes"] == 100 * 64);
  const data::Findings findings = data::load_findings(run / "findings.h5");
  for (const data::Finding& finding : findings.records)
    REQUIRE(finding.predictions.at(0) != finding.label);
  const Json plain =
      succeeded(example_fuzz(scratch(), {"--method", "random", "--queries", "1500"}));
  CHECK(plain["generator"]["tuning"].is_null());
  CHECK(summary["findings"] > 2 * plain["findings"].get<int>());

  const Json& coverage = summary["coverage"];
  const Json measured = succeeded({"coverage", words[1], run, "--data", words[3]});
  CHECK(coverage["over_time"].back()["findings"] == findings.records.size());
  for (const char* key : {"images", "nc", "tknc", "neurons", "real"})
    CHECK(coverage[key] == measured[key]);

  Words again = example_fuzz(scratch(), {"--force"});
  again[5] = run / "generator.h5";
  const Json few = succeeded(with(again, {"--max-findings", "7"}));
  CHECK_HAS(few["notes"].dump(), "not tuned again");
  CHECK((few["findings"] == 7 && few["gradient_passes"] == 0));
  CHECK(succeeded(with(again, {"--max-findings", "12", "--resume"}))["findings"] == 12);
  const Json half = succeeded(with(again, {"--coverage-goal", "0.4"}))["coverage"];
  CHECK(half["nc"] >= 0.4);
  CHECK(half["over_time"].at(half["over_time"].size() / 2 - 1)["nc"] < 0.4);
}

TEST_CASE("diff tunes when it has time and gradients, and only then") {
  const auto tuning_of = [](const Words& words) { return succeeded(words)["generator"]["tuning"]; };
  CHECK(tuning_of(example_diff(scratch(), {"--queries", "100"})).is_null());
  CHECK(tuning_of(example_diff(scratch(), {"--queries", "100", "--time", "1h", "--black-box"}))
            .is_null());
  Words words = example_diff(scratch(), {"--queries", "100", "--tune-steps", "12", "--force"});
  CHECK(tuning_of(words)["goal"] == "disagreement");
  words[2] = black_box();
  const Json tuning = tuning_of(words);
  CHECK(tuning["goal"] == "border");
  CHECK(tuning["targets"] == Json{"original.onnx"});
}

TEST_CASE("a time budget is shared between tuning and the search") {
  const auto plan_for = [](const Words& words) {
    SearchOptions options =
        apps::parse_arguments(apps::command_named("diff"), words).as(diff_table);
    options.models.resize(2);
    return SearchPlan(options, "nsga2", true);
  };
  const SearchPlan plan = plan_for({"--time", "3m"});
  CHECK(plan.may_tune());
  const double seconds = plan.tuning_budget(5, 1e-4).value_or(Budget()).seconds.value_or(0);
  CHECK((seconds > 30 && seconds < 120));
  CHECK_MESSAGE(!plan.tuning_budget(5, 0.1), "models this slow would get too few steps");
  CHECK_FALSE(plan_for({"--time", "10s"}).tuning_budget(0, 1e-5));
  CHECK_FALSE(plan_for({"--time", "3m", "--method", "random"}).may_tune());
}

TEST_CASE("a black box is fuzzed without gradients, and what needs them is refused") {
  Words words = example_fuzz(scratch(), {"--queries", "500", "--force"});
  words[1] = black_box();
  const Json summary = succeeded(words);
  CHECK((summary["method"] == "nsga2" && summary["findings"] > 0 && !summary.contains("coverage")));
  CHECK_HAS(refusal(with(words, {"--method", "fuzzgan"})), "no generator can be tuned");
  CHECK_HAS(refusal(with(words, {"--method", "diffgan"})), "tests two models");
  CHECK_HAS(refusal(with(words, {"--method", "nsga2", "--coverage-goal", "0.5"})),
            "--method fuzzgan");
  CHECK_HAS(refusal({"coverage", words[1], "--data", words[3]}), "neurons cannot be read");
}

TEST_CASE("train aims a generator from scratch, or from a file, with a curve for each term") {
  const Path folder = scratch();
  const Words words{
      "train",    "--data",           saved(bars(300), folder / "bars.npz"), "--steps", "40",
      "--target", saved(weak_model())};
  const Json first = succeeded(with(words, {"-o", folder / "a.h5"}))["tuning"];
  CHECK(first["curves"]["step"].back() <= 12);
  CHECK((first["curves"].contains("neuron") && !first["curves"].contains("disagreement")));
  const Json second = succeeded(
      with(words, {"--target", saved(trained_on(bars(300)), "good.onnx"), "--from", folder / "a.h5",
                   "--neuron-weight", "0", "--no-watch", "-o", folder / "b.h5"}))["tuning"];
  CHECK(second["steps"] == 40);
  CHECK((second["curves"].contains("disagreement") && !second["curves"].contains("neuron")));
}

TEST_CASE("coverage can leave out unrealistic images") {
  data::ImageSet set = bars(40, {28, 28, 1});
  Random random(0);
  for (std::uint8_t& pixel : set.images.pixels) pixel = random.below(256);
  const Path noise = saved(set, scratch() / "noise.npz");
  const Words words = example_fuzz("", {});
  const Words command{"coverage", words[1], noise, "--data", words[3], "--profile", "500"};
  CHECK(succeeded(command)["images"] == 40);
  CHECK(succeeded(with(command, {"--generator", words[5]}))["images"] == 0);
}

TEST_CASE("a tuned generator of format version 1 opens whole") {
  const Path stored = source_file("tests/stored/v1");
  const gan::GeneratorFile file = gan::load_generator_file(stored / "tuned.h5");
  const Json summary = Json::parse(contents(stored / "tuned.json"));
  const Json read = json_of(TrainResult{.quality = quality_of(file), .tuning = tuning_info(file)});
  CHECK(summary["tuning"] == read["tuning"]);
  CHECK(summary["quality"] == read["quality"]);
  Random random(0);
  const data::ImageSet samples = file.require_generator("").sample(60, random);
  CHECK(std::ranges::equal(samples.images.pixels, npz_entry(stored / "tuned.npz", "x").bytes,
                           [](int a, int b) { return std::abs(a - b) <= 1; }));
}

TEST_SUITE_END();

}  // namespace faultline::tests
