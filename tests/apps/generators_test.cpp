#include "data/results/findings.hpp"
#include "data/transforms.hpp"
#include "engine/report/sentences.hpp"
#include "engine/report/verdict_words.hpp"
#include "gan/fitness.hpp"
#include "gan/generator_file.hpp"
#include "oracle/graph/compose.hpp"
#include "oracle/graph/onnx_writer.hpp"
#include "oracle/models/own_network.hpp"
#include "oracle/referee/referee.hpp"
#include "oracle/scores/shares.hpp"
#include "search/measurement.hpp"
#include "tests/apps/cli.hpp"
#include "tests/fixtures.hpp"
#include "tests/support.hpp"

namespace faultline::tests {
namespace {

/// The generator of `bars`, which draws only black for the classes from `first` on.
Path generator_blind_from(std::int64_t first) {
  gan::GeneratorFile file = bars_generator();
  oracle::Graph graph = oracle::graph_of_own_network(file.plain_generator("").onnx(), "");
  const std::int64_t inputs = graph.shape(oracle::Graph::kInput)[0];
  oracle::Weight marks = oracle::Weight::filled({1, inputs}, 0);
  std::fill_n(marks.values.end() - 3, first, 1);
  const oracle::Value is_drawn =
      oracle::weighted(graph, {.op = oracle::Op::dense, .inputs = {0}}, marks, {});
  graph.replace_output(
      0, "pixels",
      graph.combine(oracle::Op::multiply, graph.flatten(graph.outputs()[0].second), is_drawn));
  file.generator.emplace(oracle::to_onnx(graph), file.shape, 3, std::vector{0, 1, 2}, "");
  Path path = scratch() / "gen.h5";
  gan::save_generator_file(file, path);
  return path;
}

}  // namespace

TEST_SUITE_BEGIN("apps");

TEST_CASE("a search draws from noise only the classes that score passes") {
  const Path data = saved(bars(900), scratch() / "bars.npz");
  const Path good = saved(trained_on(bars(600)), "good.onnx");
  const auto diff = [&](const Path& generator, const Words& more) {
    return succeeded(with({"diff", good, saved(weak_model()), "--data", data, "--generator",
                           generator, "--queries", "600", "--edit-queries", "0", "-o", scratch()},
                          more));
  };
  const Path partly = generator_blind_from(2);
  const Json scores = succeeded({"score", partly, "--real", data});
  CHECK_HAS(scores["verdict"], "not fit for use for class 2,");
  const Json run = diff(partly, {"--method", "random"});
  CHECK(run["generator"]["unfit_classes"] == Json{2});
  CHECK(run["class_queries"] == Json{300, 300, 0});
  CHECK(run["reliable"] == true);
  CHECK(diff(generator_blind_from(0), {})["method"] == "anchored");
}

TEST_CASE("a weak referee vouches for no generator") {
  for (const auto& [right, is_fit] : {std::pair(710, std::optional<bool>()), {950, true}}) {
    ScoreResult result;
    result.real.emplace();
    result.labels_kept = result.real_labels_kept = oracle::share_of(right, 1000);
    gan::add_fitness("The generator", false, result);
    CHECK(result.is_fit == is_fit);
  }
}

TEST_CASE("under a weak referee, a search draws nothing from noise unless it is told to") {
  data::ImageSet set = bars(900);
  for (std::size_t row = 0; row < set.count(); row += 4)
    set.labels[row] = (set.labels[row] + 1) % 3;
  const Words diff{"diff",
                   saved(trained_on(bars(600)), "good.onnx"),
                   saved(weak_model()),
                   "--data",
                   saved(set, scratch() / "bars.npz"),
                   "--generator",
                   generator_blind_from(3),
                   "--queries",
                   "300",
                   "--edit-queries",
                   "0"};
  const Json run = succeeded(with(diff, {"-o", scratch()}));
  CHECK(run["method"] == "anchored");
  CHECK_HAS(run["notes"].dump(), "too weak to vouch");
  CHECK(succeeded(with(diff, {"--method", "random", "-o", scratch()}))["reliable"] == false);
}

TEST_CASE("select ranks on generated images only under a referee that can vouch for them") {
  const Path data = saved(bars(900), scratch() / "bars.npz");
  const Path good = saved(trained_on(bars(600)), "good.onnx");
  for (const double accepted : {0.9, 0.4}) {
    gan::GeneratorFile file = bars_generator();
    file.referee.calibration.accepted = accepted;
    const Path generator = scratch() / "gen.h5";
    gan::save_generator_file(file, generator);
    const Json sets = succeeded({"select", good, saved(weak_model()), "--data", data, "--generator",
                                 generator, "--samples", "100"})["sets"];
    CHECK((sets[2]["name"] == "generated") == (accepted > 0.5));
  }
}

TEST_CASE("images that are only as near to training images as to others are not called copies") {
  for (const auto& [memorised, is_fit] : {std::pair(0.04, true), {0.3, false}}) {
    ScoreResult result;
    result.images = 1000;
    result.copies = 0.5;
    result.real = {.copies = 0.2};
    result.memorised = memorised;
    gan::add_fitness("The generator", false, result);
    CHECK(result.is_fit == is_fit);
  }
}

TEST_CASE("train goes on from a finished generator, and shows how it goes") {
  const Path data = saved(bars(300), scratch() / "bars.npz");
  const Path file = scratch() / "gen.h5";
  const Words train{"train", "--data", data, "--batch", "16", "--width", "8", "--steps"};
  const Reply first = faultline(with(train, {"16", "-o", file, "--json"}));
  CHECK_HAS(first.err, "Step 8: ");
  CHECK(first.json()["history"]["step"] == Json{2, 4, 6, 8, 10, 12, 14, 16});
  CHECK_HAS(first.json()["verdict"], "fit for use");
  CHECK(exists(Path(file).replace_extension(".progress.png")));

  const Json resumed = succeeded(with(train, {"24", "-o", file, "--resume"}));
  CHECK((resumed["steps"] == 24 && resumed["history"]["step"].front() == 16));
  CHECK_HAS(faultline(with(train, {"24", "-o", file, "--resume"})).err, "trained already");
  const Words further = with(train, {"8", "--from", file, "-o", scratch() / "more.h5"});
  const Json more = succeeded(further);
  CHECK((more["steps"] == 32 && more["referee"] == first.json()["referee"]));
  CHECK_HAS(faultline(with(further, {"--resume"})).err, "trained already");
}

TEST_CASE("the referee sees a mistake only where it accepts the true label") {
  const oracle::Answer right{.is_right = true};
  const search::Answers answers{
      {{right, {}, right}, {right, right, {}}}, {0, 1, 1}, {}, {10, 11, 12}};
  CHECK(
      (answers.mistakes_of(0, 5) == data::Rows{11} && answers.mistakes_of(1, 5) == data::Rows{12}));

  struct Scripted final : oracle::Referee {
    [[nodiscard]] data::ImageShape shape() const override { return {}; }
    [[nodiscard]] std::vector<oracle::Verdict> assess(data::ImageView /*images*/,
                                                      Depth /*depth*/) const override {
      return {{.label = 0, .realistic = true, .sure = true},
              {.label = 0, .realistic = true, .sure = true},
              {.label = 2, .realistic = true},
              {.label = 0, .sure = true}};
    }
    [[nodiscard]] Matrix features(data::ImageView /*images*/) const override { return {}; }
    [[nodiscard]] oracle::Fingerprints fingerprints(data::ImageView /*images*/) const override {
      return {};
    }
    [[nodiscard]] float duplicate_radius() const override { return 0; }
    [[nodiscard]] std::optional<Scores> score(
        const data::ImageSet& /*findings*/, const data::ImageSource& /*measuring*/,
        const data::ImageSource& /*training*/) const override {
      return {};
    }
  };
  const data::ImageSet mistakes = bars(4);
  const Share seen = Scripted().share_confirmed(mistakes, data::all_rows(4)).value_or(Share());
  CHECK((seen.right == 1 && seen.images == 4));

  const Json run = succeeded(example_diff(scratch(), {"--queries", "50", "--edit-queries", "0"}));
  for (const Json& model : run["models"]) {
    CHECK(model["mistakes_seen"]["images"] == 500);
    CHECK((model["mistakes_seen"]["right"] > 0 && model["mistakes_seen"]["right"] < 250));
  }
}

TEST_CASE("select and compare say what share of the mistakes the referee sees, as diff does") {
  const Path folder = scratch();
  const Words few{"--limit", "1500", "--queries", "50"};
  const Json models =
      succeeded(with(example_diff(scratch(), few), {"--edit-queries", "0"}))["models"];
  const Json& seen = models[0]["mistakes_seen"];
  const std::string words =
      "the referee sees " + seen["right"].dump() + " of " + seen["images"].dump() + " by original";

  Words compare = with(example_diff(folder, few), {"--methods", "augment", "--repeats", "1"});
  compare[0] = "compare";
  CHECK_HAS(faultline(compare).out, words);
  CHECK_HAS(contents(folder / "report.html"), words);

  const Words select{"select",
                     source_file("examples/original.onnx"),
                     source_file("examples/pruned.onnx"),
                     "--data",
                     source_file("examples/fashion-mnist"),
                     "--limit",
                     "1500",
                     "--samples",
                     "100"};
  CHECK_FALSE(succeeded(select)["models"][0].contains("mistakes_seen"));
  const std::string generator = source_file("examples/generator.h5");
  CHECK_HAS(faultline(with(select, {"--generator", generator})).out, words);
  CHECK(succeeded(with(select, {"--set", "drawn=" + generator}))["models"][1]["mistakes_seen"] ==
        models[1]["mistakes_seen"]);
}

TEST_CASE("a model without a weakness is still called worse when real images show that") {
  RunResult run;
  run.data.images = 464;
  run.models = {{.name = "old", .accuracy = 0.95}, {.name = "new", .accuracy = 0.9}};
  run.weakness_search.emplace();
  run.flips = {{.second = 1, .only_first_wrong = 13, .only_second_wrong = 37, .p_value = 0.001}};
  CHECK(weakness_verdict(run) ==
        "new is less accurate than old on real images: 90.0% against 95.0%. No weakness was "
        "confirmed.");
  run.flips[0].p_value = 0.2;
  CHECK(weakness_verdict(run) == "No weakness was confirmed.");
}

TEST_SUITE_END();

}  // namespace faultline::tests
