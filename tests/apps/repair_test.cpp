#include <cmath>
#include <utility>

#include "core/files.hpp"
#include "core/matrix.hpp"
#include "data/dataset.hpp"
#include "data/formats/npy.hpp"
#include "data/formats/stream.hpp"
#include "data/images.hpp"
#include "data/results/findings.hpp"
#include "data/results/json.hpp"
#include "oracle/detection/detect.hpp"
#include "oracle/models/card.hpp"
#include "oracle/scores/set_scores.hpp"
#include "tests/apps/cli.hpp"
#include "tests/fixtures.hpp"
#include "tests/support.hpp"

namespace faultline::tests {

TEST_SUITE_BEGIN("apps");

TEST_CASE("retrain mends held-out findings better than its control, and reports the saved model") {
  const Path original = source_file("examples/pruned.onnx");
  const Path model = scratch() / "new.onnx";
  // The usual run holds out too few findings to tell the repair from its control.
  const Path run = scratch();
  succeeded(example_diff(run, {"--queries", "16000", "--edit-queries", "0"}));
  const Json result = succeeded(example_retrain(
      original, run, {"--steps", "120", "--rounds", "2", "--queries", "400", "-o", model}));
  const auto accuracy = [&](const char* version, const char* set) {
    return result[version][set]["accuracy"].get<double>();
  };
  CHECK(accuracy("before", "held_out") == 0);
  CHECK(accuracy("after", "held_out") > accuracy("control", "held_out") + 0.1);
  CHECK(accuracy("after", "pgd") < accuracy("after", "clean"));
  CHECK(result["after"]["clean"]["right"].get<int>() -
            result["before"]["clean"]["right"].get<int>() ==
        result["after"]["mended_mistakes"].get<int>() - result["after"]["new_mistakes"].get<int>());
  CHECK(result["steps"] == 240);
  CHECK_HAS(result["verdict"], "The control, trained alike");
  CHECK((result["against_control"]["outcome"] == "no gain") ==
        (result["against_control"]["p_value"] >= 0.05));
  CHECK(result["rounds"][1]["findings"] > result["rounds"][0]["findings"]);
  CHECK(result["control"]["search"]["queries"] == 400);
  CHECK(result["onnx_difference"] < 1e-4);
  const Json checked = succeeded({"check", result["card"], "--data", split_data()})["models"][0];
  CHECK(checked["accuracy"] == accuracy("after", "clean"));
  const Json searched =
      Json::parse(contents(model.parent_path() / "new-report/after/summary.json"));
  CHECK(searched["models"][0]["files"][0]["sha256"] == sha256_of_file(model));
}

TEST_CASE("retrain refuses, before any work, what it cannot learn from or must not touch") {
  const Path folder = scratch();
  const Path model = folder / "model.onnx";
  std::filesystem::copy(source_file("examples/pruned.onnx"), model);
  const Words output{"-o", folder / "new.onnx"};
  CHECK_HAS(refusal(example_retrain(model, example_run(), {"-o", model, "--force"})),
            "never touched");
  CHECK_HAS(refusal(example_retrain(model, source_file("tests/stored/v1"), output)),
            "not of this data");

  data::Findings findings = data::load_findings(example_run() / "findings.h5");
  const Path run = scratch();
  const data::Images images =
      std::exchange(findings.images, bars(findings.records.size(), {28, 28, 1}).images);
  data::save_findings(findings, run / "findings.h5");
  CHECK_HAS(refusal(example_retrain(model, run, output)), "do not resemble");
  findings.records.resize(10);
  findings.images.pixels.assign(images.pixels.begin(), images.pixels.begin() + 10L * 28 * 28);
  data::save_findings(findings, run / "findings.h5");
  CHECK_HAS(refusal(example_retrain(model, run, output)), "too few findings");

  written(model, as_black_box(contents(model)));
  CHECK_HAS(refusal(example_retrain(model, example_run(), output)), "it cannot be trained");
  CHECK_FALSE(std::filesystem::exists(output[1]));
}

TEST_CASE("select ranks models, and its selector stands as a model until one of them changes") {
  const Path folder = scratch();
  const Path pruned = folder / "pruned.onnx";
  std::filesystem::copy(source_file("examples/pruned.onnx"), pruned);
  const Path& data = split_data();
  const Path selector = folder / "selector.h5";
  const Json result =
      succeeded({"select", pruned, source_file("examples/original.onnx"), "--data", data, "--train",
                 example_run(), "--samples", "500", "--features", "image", "-o", selector});
  CHECK(result["ranking"] == Json{1, 0});
  CHECK(result["sets"][2]["name"] == "generated");
  CHECK(result["selector_accuracy"] > result["best_single_accuracy"]);
  CHECK(result["selector_accuracy"] <= result["findings"]["perfect"]["accuracy"]);
  CHECK(result["real"]["best_single"]["accuracy"] == result["models"][1]["accuracy"]);
  const Words check{"check", selector, "--data", data};
  CHECK(succeeded(check)["models"][0]["accuracy"] == result["real"]["selector"]["accuracy"]);

  written(pruned, contents(source_file("examples/original.onnx")));
  CHECK_HAS(refusal(check), "has changed since it was trained");
  written(folder / "selector.model-1.ini", "command = touch ran");
  CHECK_HAS(refusal(check), "it runs a command");
  CHECK_FALSE(std::filesystem::exists(folder / "ran"));
}

TEST_CASE("without a referee, select takes the mistakes that it saw from the run, by the files") {
  const Path run = copied_run();
  Json summary = summary_in(run);
  summary["generator"]["sha256"] = "of no file";
  written(run / "summary.json", summary.dump());
  const Json models =
      succeeded({"select", source_file("examples/pruned.onnx"),
                 source_file("examples/original.onnx"), "--data", split_data(), "--train", run,
                 "--samples", "100", "--features", "outputs", "--learn", "model"})["models"];
  CHECK(models[0].at("mistakes_seen") == summary["models"][1]["mistakes_seen"]);
  CHECK(models[1].at("mistakes_seen") == summary["models"][0]["mistakes_seen"]);
}

TEST_CASE("select refuses at once to save a selector that could not be opened") {
  const Path card = written(scratch() / "served.ini", "command = false");
  CHECK_HAS(refusal({"select", card, source_file("examples/pruned.onnx"), "--data", split_data(),
                     "--train", example_run(), "-o", scratch() / "s.h5"}),
            "a saved selector never does");
}

TEST_CASE("a selector of format version 1 gives the answers that it gave") {
  const Path stored = source_file("tests/stored/v1");
  const data::Dataset images = data::load_dataset(stored);
  const Matrix answers = oracle::load_models({oracle::card_for(stored / "selector.h5")}, images,
                                             oracle::Purpose::predicting)[0]
                             .log_probabilities(images.measuring().images)
                             .array()
                             .exp();
  CHECK(std::ranges::equal(values_of(answers),
                           data::read_npy(*data::open_stream(stored / "selector.npy")).floats(),
                           [](float a, float b) { return std::abs(a - b) < 1e-4F; }));
}

TEST_SUITE_END();

}  // namespace faultline::tests
