#include <atomic>
#include <cmath>
#include <sstream>

#include "apps/arguments.hpp"
#include "apps/commands.hpp"
#include "apps/faultline.hpp"
#include "apps/presets.hpp"
#include "core/context.hpp"
#include "core/files.hpp"
#include "core/matrix.hpp"
#include "data/array.hpp"
#include "data/dataset.hpp"
#include "data/formats/npy.hpp"
#include "data/formats/picture.hpp"
#include "data/formats/stream.hpp"
#include "data/images.hpp"
#include "data/results/findings.hpp"
#include "data/results/json.hpp"
#include "data/results/results.hpp"
#include "data/transforms.hpp"
#include "engine/options.hpp"
#include "engine/options/tables.hpp"
#include "engine/runs/search_plan.hpp"
#include "gan/figures.hpp"
#include "gan/generator_file.hpp"
#include "oracle/detection/detect.hpp"
#include "oracle/graph/graph.hpp"
#include "oracle/models/card.hpp"
#include "oracle/models/network.hpp"
#include "oracle/scores/set_scores.hpp"
#include "search/methods.hpp"
#include "tests/apps/cli.hpp"
#include "tests/fixtures.hpp"
#include "tests/support.hpp"

namespace faultline::tests {

TEST_SUITE_BEGIN("apps");

TEST_CASE("from data alone: fit, check, diff with its own training, sample and predict") {
  const Path folder = scratch();
  const Path data = saved(bars(600, {12, 16, 3}), folder / "bars.npz");
  const Path good = folder / "good.onnx";
  const Path pruned = folder / "pruned.onnx";
  CHECK(succeeded({"fit", "--data", data, "--arch", "lenet5", "--steps", "200", "--augment", "-o",
                   good})["accuracy"] > 0.97);
  succeeded(
      {"fit", "--data", data, "--from", good, "--prune", "0.85", "--steps", "30", "-o", pruned});
  const Json checked = succeeded({"check", good, pruned, "--data", data, "-o", folder / "cards"});
  CHECK(checked["models"][1]["supports"]["gradients"] == true);

  const Path run = folder / "run";
  const Json summary = succeeded({"diff", folder / "cards/good.ini", pruned, "--data", data,
                                  "--train-steps", "500", "--batch", "32", "--judge-width", "16",
                                  "--latent", "8", "--queries", "3000", "-o", run});
  CHECK(summary == Json::parse(contents(run / "summary.json")));
  CHECK(summary["queries"] == 3000);
  CHECK(summary["models"][1]["accuracy"] == checked["models"][1]["accuracy"]);
  CHECK(summary["models"][0]["files"][0]["sha256"] == sha256_of_file(good));
  const data::Findings findings = data::load_findings(run / "findings.h5");
  CHECK(summary["findings"] == findings.records.size());
  REQUIRE_FALSE(findings.records.empty());

  succeeded({"predict", pruned, "--data", run, "-o", folder / "p.npy"});
  const data::Array predicted = data::read_npy(*data::open_stream(folder / "p.npy"));
  REQUIRE(predicted.shape == data::Extents{findings.records.size(), 3});
  const std::vector<float> probabilities = predicted.floats();
  for (std::size_t at = 0; at < probabilities.size(); ++at)
    CHECK(std::abs(probabilities[at] - findings.records[at / 3].probabilities[3 + at % 3]) < 1e-4F);

  succeeded({"sample", run / "generator.h5", "-n", "7", "-o", folder / "s.npz"});
  CHECK(npz_entry(folder / "s.npz", "x").shape == data::Extents{7, 12, 16, 3});
  succeeded({"sample", run / "generator.h5", "-n", "6", "-o", folder / "s.png"});
  CHECK(data::decode_picture(contents(folder / "s.png"), "").shape == data::ImageShape{40, 35, 3});
}

TEST_CASE("a generator that generates smudges is set aside, or else gives an unreliable verdict") {
  const Path run = scratch();
  Words words = example_diff(run, {"--queries", "200"});
  CHECK(succeeded(words)["reliable"] == true);
  words[5] = "--train-steps";
  words[6] = "4";
  words.insert(words.end(), {"--force", "--limit", "1000"});
  const Json chosen = succeeded(words);
  CHECK(chosen["method"] == "anchored");
  CHECK_HAS(chosen["notes"].back(), "fit for use for no class");
  CHECK_MESSAGE(chosen["reliable"] == false, "its referee is as weak as its generator");
  const Json summary = succeeded(with(words, {"--method", "nsga2"}));
  CHECK(summary["reliable"] == false);
  CHECK_HAS(summary["verdict"], "Unreliable");
  CHECK_HAS(summary["warnings"].dump(), "fit for use for no class");
}

TEST_CASE("the same weights in two layouts give no findings") {
  const oracle::Graph planar =
      oracle::open_network(source_file("examples/original.onnx"), {})->graph({1, 28, 28});
  oracle::Graph interleaved({28, 28, 1});
  const oracle::Value pixels =
      interleaved.affine(interleaved.transpose(oracle::Graph::kInput, {2, 0, 1}), 0.5F, 0.5F);
  interleaved.add_output(
      "p", interleaved.apply(oracle::Op::softmax,
                             interleaved.append(planar, pixels, planar.outputs()[0].second)));
  Words words = example_diff(scratch(), {"--queries", "2000"});
  words[2] = saved(interleaved);
  const Json summary = succeeded(words);
  CHECK(summary["funnel"]["failing"] == 0);
  CHECK_HAS(summary["verdict"], "no proof");
}

TEST_CASE("bad usage and bad input exit with 2, and nothing is overwritten") {
  const Path run = scratch();
  const Path other_data = saved(bars(60, {28, 28, 1}, 10), scratch() / "bars.npz");
  CHECK_HAS(refusal({"dif"}), "no command \"dif\"");
  CHECK_HAS(refusal({"diff", "a.onnx"}), "usage: faultline diff A B");
  CHECK_HAS(refusal(example_diff(run, {"--querys", "5"})), "--querys");
  CHECK_HAS(refusal(example_diff(run, {"--queries", "0"})), "a whole number from 1");
  CHECK_HAS(refusal(example_diff(run, {"--time", "soon"})), "such as 90s");
  CHECK_HAS(refusal(example_diff(run, {"--method", "best"})), "nsga2, anchored, edits, diffgan");
  CHECK_HAS(refusal(example_diff(run, {"--split", "val"})), "no val split");
  Words words = example_diff(run, {});
  words[4] = other_data;
  CHECK_HAS(refusal(words), "near chance");
  words = example_diff(run, {});
  words[6] = source_file("tests/stored/v1/generator.h5");
  CHECK_HAS(refusal(words), "but the data's are 28x28 grey");
  CHECK(std::filesystem::is_empty(run));
  CHECK_HAS(faultline({"check", "absent.h5", "--data", other_data, "--json"}).json()["error"],
            "absent.h5: no such file");

  written(run / "findings.h5", "precious");
  CHECK_HAS(refusal(example_diff(run, {})), "--force");
  CHECK(contents(run / "findings.h5") == "precious");
  CHECK(succeeded(example_diff(
            run, {"--force", "--queries", "100", "--method", "augment"}))["queries"] == 100);
}

TEST_CASE("Ctrl-C keeps what was found or trained") {
  const Path run = scratch();
  const Reply search =
      faultline(example_diff(run, {"--time", "10m", "--black-box", "--json"}), "search:");
  CHECK(search.status == 130);
  CHECK(search.json()["interrupted"] == true);
  CHECK(search.json()["findings"] > 0);
  CHECK(search.json()["findings"] == data::load_findings(run / "findings.h5").records.size());
  CHECK(faultline({"train", "--data", saved(bars(90), run / "bars.npz"), "--steps", "200",
                   "--judge-width", "8", "--batch", "2048", "-o", run / "gen.h5"},
                  "generator:")
            .status == 130);
  const gan::GeneratorFile file = gan::load_generator_file(run / "gen.h5");
  CHECK((file.steps > 0 && file.steps < 200));
  const std::string before = contents(run / "gen.h5");
  CHECK(faultline(
            {"train", "--data", run / "bars.npz", "--time", "1h", "--force", "-o", run / "gen.h5"},
            "proxy:")
            .status == 130);
  CHECK((contents(run / "gen.h5") == before));
}

SearchOptions diff_options(const Words& words) {
  return apps::parse_arguments(apps::command_named("diff"), words).as(diff_table);
}

TEST_CASE("each preset loads, and the command line wins over it") {
  const std::vector<Path> presets = list_folder(source_file("configs"));
  CHECK(presets.size() >= 3);
  for (const Path& preset : presets) {
    CAPTURE(preset);
    const auto arguments = [&](const char* command) {
      return apps::parse_arguments(apps::command_named(command),
                                   {"--config", preset, "--latent", "5"});
    };
    CHECK(arguments("train").as(train_table).training.latent == 5);
    const std::string name = preset.stem();
    const auto method = std::ranges::find(search::methods(), name, &search::MethodEntry::name);
    if (method == search::methods().end()) continue;
    SearchOptions options = method->most_models == 1 ? arguments("fuzz").as(fuzz_table)
                                                     : arguments("diff").as(diff_table);
    options.models.resize(method->fewest_models);
    CHECK(SearchPlan(options, "fuzzgan", true).method->name == name);
  }

  const Path config = written(scratch() / "a.ini",
                              "seed = 3\n[train]\ntime = 1m30s\nlatent = 9\n[diff]\nseed = 4\n");
  const SearchOptions options = diff_options({"--config", config});
  CHECK((options.training.budget.seconds == 90 && !options.budget.seconds));
  CHECK((options.training.latent == 9 && options.seed == 4));
  CHECK_HAS(error_of([&] { diff_options({"--config", written(config, "\nqueris = 5")}); }),
            "line 2: there is no option");
  CHECK_HAS(error_of([&] { diff_options({"--config", written(config, "\nbatch = 1")}); }),
            "line 2: \"1\" is not a valid value for batch");
  CHECK_HAS(error_of([&] { diff_options({"--generator", ""}); }), "its value is empty");
}

TEST_CASE("a switch takes a value, and so can turn a preset's off") {
  const auto mirrors = [](const Words& words) {
    const apps::Arguments arguments =
        apps::parse_arguments(apps::command_named("diff"), with(words, {"a.onnx"}));
    CHECK(arguments.operands == std::vector<Path>{"a.onnx"});
    return arguments.as(diff_table).training.mirror;
  };
  CHECK(mirrors({"--mirror"}));
  CHECK(mirrors({"--config", "cifar10"}));
  CHECK_FALSE(mirrors({"--config", "cifar10", "--mirror=false"}));
  CHECK_HAS(error_of([&] { mirrors({"--mirror=maybe"}); }), "true or false");
}

TEST_CASE("files of format version 1 open whole") {
  const Path stored = source_file("tests/stored/v1");
  const gan::GeneratorFile file = gan::load_generator_file(stored / "generator.h5");
  const data::Findings findings = data::load_findings(stored / "findings.h5");
  const Json summary = Json::parse(contents(stored / "summary.json"));
  CHECK(summary["findings"] == findings.records.size());
  CHECK(summary["referee"]["accuracy"] == file.referee.calibration.accuracy);
  CHECK(summary["generator"]["quality"] ==
        json_of(TrainResult{.quality = quality_of(file)})["quality"]);
  const auto models = oracle::load_models({oracle::card_for(stored / "model-2.ini")},
                                          data::load_dataset(stored), oracle::Purpose::predicting);
  const Matrix answers = models[0].log_probabilities(findings.images);
  REQUIRE(answers.rows() > 0);
  for (Index row = 0; row < answers.rows(); ++row) {
    const data::Finding& finding = findings.records[row];
    const Matrix latent = Eigen::Map<const Matrix>(finding.origin.latent.data(), 1,
                                                   std::ssize(finding.origin.latent));
    const data::Images again = data::posed(
        file.require_generator("").generate(latent, std::vector{finding.origin.asked_class}),
        std::vector{finding.origin.pose});
    CHECK(std::ranges::equal(again.pixels, findings.images[row].pixels,
                             [](int a, int b) { return std::abs(a - b) <= 1; }));
    CHECK(file.referee.assess(findings.images[row])[0].confidence ==
          doctest::Approx(finding.confidence).epsilon(1e-3));
    CHECK(top_class(answers, row) == finding.predictions[1]);
  }
}

TEST_SUITE_END();

TEST_CASE("the Python adapter serves a model, and findings outlive it" *
          doctest::test_suite("references")) {
  if (lacks(located("python"))) return;
  const Path folder = scratch();
  std::filesystem::copy(source_file("examples/adapter.py"), folder);
  std::filesystem::copy(source_file("examples/pruned.onnx"), folder);
  written(folder / "child.py", R"(from adapter import serve
import onnxruntime
print("loading, on standard output")
session = onnxruntime.InferenceSession("pruned.onnx")
left = 20000
def model(images):
    global left
    left -= len(images)
    assert left > 0, "worn out"
    return session.run(None, {"input": images.transpose(0, 3, 1, 2)})[0]
serve(model)
)");
  Words words = example_diff(folder / "run", {"--edit-queries", "0"});
  const double accuracy =
      succeeded({"check", words[2], "--data", words[4]})["models"][0]["accuracy"];
  words[2] =
      written(folder / "child.ini", "command = '" + located("python").native() + "' child.py");
  CHECK_HAS(refusal(words), "child.ini: its command failed: AssertionError('worn out')");
  const Json summary = Json::parse(contents(folder / "run/summary.json"));
  CHECK(summary["models"][1]["accuracy"] == accuracy);
  CHECK(summary["interrupted"] == true);
  CHECK_FALSE(data::load_findings(folder / "run/findings.h5").records.empty());
}

}  // namespace faultline::tests
