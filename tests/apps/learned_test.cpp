#include "data/dataset.hpp"
#include "data/results/findings.hpp"
#include "gan/generator_file.hpp"
#include "oracle/graph/compose.hpp"
#include "tests/apps/cli.hpp"
#include "tests/fixtures.hpp"
#include "tests/support.hpp"

namespace faultline::tests {
namespace {

/// The example model, which sees less the brighter the top left corner is than the top right, or
/// the other way round.
Path blind_to_light_from_a_side() {
  return changed_example({}, [](oracle::Graph& graph, oracle::Value pixels) {
    oracle::Value seen = pixels;
    for (const float sign : {1.0F, -1.0F}) {
      oracle::Weight corners = oracle::Weight::filled({1, 28L * 28}, 0);
      corners.values[0] = -150 * sign;
      corners.values[27] = 150 * sign;
      const oracle::Value slope = oracle::weighted(
          graph, {.op = oracle::Op::dense, .inputs = {graph.reshape(pixels, {28L * 28})}}, corners,
          {});
      const oracle::Value sees = graph.apply(oracle::Op::sigmoid, graph.affine(slope, 1, 5));
      seen = graph.combine(oracle::Op::multiply, seen, graph.reshape(sees, {1, 1, 1}));
    }
    return seen;
  });
}

Words learned_gate(const Path& candidate, const Path& folder, const Words& more = {}) {
  return with({"gate", source_file("examples/original.onnx"), candidate, "--data", split_data(),
               "--edits", "haze,learned", "--queries", "8000", "-o", folder, "--json"},
              more);
}

}  // namespace

TEST_SUITE_BEGIN("apps");

TEST_CASE("a learned edit finds a fault that no named edit makes, also without gradients") {
  const Path faulty = blind_to_light_from_a_side();
  for (const Words& more : {Words{}, {"--without", "gradients"}}) {
    const Path folder = scratch();
    const Reply reply = faultline(learned_gate(faulty, folder, more));
    CHECK(reply.status == 1);
    const Json result = reply.json();
    CHECK(result["weakness_search"]["learned"]["is_aimed"] == more.empty());
    REQUIRE(result["weaknesses"].size() == 1);
    const Json& weakness = result["weaknesses"][0];
    CHECK((weakness["model"] == 1 && weakness["conditions"][0]["edit"] == "learned"));
    CHECK(weakness["interval"][0] > 0.3);
    CHECK_HAS(contents(folder / "report.html"),
              weakness["conditions"][0]["words"].get<std::string>());
    CHECK(faultline({"replay", folder}).status == 0);
    const Json later = faultline({"replay", folder, faulty, changed_example({}), "--json"}).json();
    CHECK(later["models"][0]["weaknesses"][0]["accuracy"] == weakness["accuracy"]);
    CHECK(later["models"][1]["weaknesses"][0]["status"] == "closed");
  }
}

TEST_CASE("a waiver of a named edit covers only the learned mistakes that this edit makes") {
  const Words waiver{"--waivers",
                     written(scratch() / "w.csv", "label,answer,conditions\n*,*,haze\n")};
  CHECK(faultline(learned_gate(blind_to_light_from_a_side(), scratch(), waiver)).status == 1);
  CHECK(faultline(learned_gate(blind_to_hazy_trousers(), scratch(), waiver)).status == 0);
}

TEST_CASE("a gate that has no time for its learned edits is inconclusive") {
  const Reply reply = faultline(learned_gate(changed_example({}), scratch(), {"--time", "0.01"}));
  CHECK(reply.status == 3);
  CHECK_HAS(reply.json()["undecided"].back()["needs"], "learned=0");
}

TEST_CASE("an aimed editor raises no alarm on another training, and is not trained twice") {
  Words gate = learned_gate("", scratch(), {"--resume"});
  gate[4] = source_file("examples/fashion-mnist");
  for (const int place : {1, 2}) {
    gate[place] = scratch() / "model.onnx";
    succeeded({"fit", "--data", split_data(), "--arch", "lenet5", "--augment", "--steps", "1500",
               "--seed", std::to_string(place), "-o", gate[place]});
  }
  const Reply first = faultline(gate, "editor");
  CHECK(first.status != 0);
  const Reply second = faultline(gate);
  CHECK_MESSAGE(check_named(second, "weaknesses")["verdict"] == "pass", second.out);
  CHECK(second.json()["weakness_search"]["change"] == "retraining");
  CHECK(second.json()["weakness_search"]["learned"]["editor"]["steps"] == 60);
  CHECK(second.json()["weakness_search"]["learned"]["claims"].size() >= 2);
}

TEST_CASE("train makes an editor alone, which sample, score and a search take") {
  const Path folder = scratch();
  const Path editor = folder / "editor.h5";
  succeeded({"train", "--data", split_data(), "--editor-only", "--steps", "30", "-o", editor});
  CHECK_HAS(refusal({"sample", editor, "-o", folder / "s.npz"}), "Add --data");
  succeeded({"sample", editor, "--data", split_data(), "-n", "40", "-o", folder / "s.npz"});
  CHECK(data::load_dataset(folder / "s.npz").measuring().count() == 40);
  CHECK_HAS(succeeded({"score", editor, "--real", split_data(), "--limit", "300"})["verdict"],
            "The editor is");
  Words diff =
      example_diff(folder / "run", {"--editor", editor, "--edits", "learned", "--black-box",
                                    "--edit-queries", "4000", "--queries", "1500"});
  diff[2] = blind_to_light_from_a_side();
  succeeded(diff);
  const data::Findings findings = data::load_findings(folder / "run/findings.h5");
  CHECK(std::ranges::any_of(findings.records, [](const data::Finding& finding) {
    return finding.origin.space() == data::Space::learned;
  }));
  CHECK(faultline({"replay", folder / "run"}).status == 0);
}

TEST_CASE("a stored editor gives the edits that it gave") {
  const Path stored = source_file("tests/stored/editor");
  const Path made = scratch() / "edits.npz";
  succeeded({"sample", stored / "editor.h5", "--data", source_file("examples/fashion-mnist"), "-n",
             "8", "-o", made});
  CHECK(std::ranges::equal(npz_entry(made, "x").bytes, npz_entry(stored / "edits.npz", "x").bytes,
                           [](int a, int b) { return std::abs(a - b) <= 3; }));
}

TEST_CASE("score says which classes of a set are not fit, and passes real images") {
  const Words against{"--real", split_data(), "--generator", source_file("examples/generator.h5")};
  const data::Dataset real = data::load_dataset(split_data());
  const auto scored = [&](const data::ImageSet& set) {
    return succeeded(with({"score", saved(set, scratch() / "set.npz")}, against));
  };
  const Json copied = scored(real.training());
  CHECK_HAS(copied["verdict"], "copy training images");
  data::ImageSet muddled = real.measuring();
  for (int& label : muddled.labels) label = label == 1 ? 9 : label == 9 ? 1 : label;
  const Json result = scored(muddled);
  for (const Json& entry : result["classes"])
    CHECK(entry.contains("unfit_because") == (entry["label"] == 1 || entry["label"] == 9));
  CHECK(scored(real.measuring())["is_fit"] == true);
  CHECK(copied["memorised"] > 0.9);
  const Json generator =
      succeeded({"score", source_file("examples/generator.h5"), "--real", split_data()});
  CHECK(generator["labels_kept"]["low"] > 0.6);
}

TEST_SUITE_END();

}  // namespace faultline::tests
