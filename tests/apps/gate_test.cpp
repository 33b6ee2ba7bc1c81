#include <sstream>

#include "apps/gate/checks.hpp"
#include "apps/gate/outputs.hpp"
#include "apps/options/referee_options.hpp"
#include "oracle/graph/compose.hpp"
#include "oracle/models/network.hpp"
#include "tests/apps/cli.hpp"
#include "tests/fixtures.hpp"
#include "tests/support.hpp"

namespace faultline::tests {
namespace {

using apps::GateVerdict;

apps::Tally tally(int regressions, int fixes) {
  return {{.only_first_wrong = fixes, .only_second_wrong = regressions}};
}

oracle::Graph original() {
  return oracle::open_network(source_file("examples/original.onnx"), {})->graph({1, 28, 28});
}

/// The example model, saved again, with `lean` added to the logit of class 0.
Path original_leaning(float lean) {
  oracle::Graph graph = original();
  oracle::Weight bias = oracle::Weight::filled({10}, 0);
  bias.values[0] = lean;
  graph.replace_output(
      0, "logits", graph.combine(oracle::Op::add, graph.outputs()[0].second, graph.constant(bias)));
  return saved(graph);
}

Words gate(const Path& candidate, const Path& folder, const Words& more) {
  Words words = example_diff(folder, with({"--json"}, more));
  words[0] = "gate";
  words[2] = candidate;
  return words;
}

}  // namespace

TEST_SUITE_BEGIN("apps");

TEST_CASE("each check of the gate passes, fails or abstains by its rule") {
  CHECK(apps::real_images_check(tally(0, 0), 10'000, 0).verdict == GateVerdict::pass);
  CHECK(apps::real_images_check(tally(0, 0), 50, 0).verdict == GateVerdict::inconclusive);
  CHECK(apps::real_images_check(tally(60, 45), 10'000, 0).verdict == GateVerdict::pass);
  CHECK(apps::real_images_check(tally(60, 20), 10'000, 0).verdict == GateVerdict::fail);
  CHECK(apps::real_images_check(tally(60, 20), 10'000, 0.005).verdict == GateVerdict::pass);
  CHECK(apps::real_images_check(tally(20, 60), 10'000, 0).verdict == GateVerdict::pass);
  CHECK(apps::suite_check("", tally(1, 50), 100, 0).verdict == GateVerdict::fail);
  CHECK(apps::suite_check("", tally(1, 0), 100, 0.02).verdict == GateVerdict::pass);
  CHECK(apps::search_check(tally(300, 100), 2, {}).verdict == GateVerdict::fail);
  CHECK(apps::search_check(tally(300, 200), 2, {}).verdict == GateVerdict::pass);
  CHECK(apps::search_check(tally(5, 0), 2, {}).verdict == GateVerdict::pass);
  CHECK(apps::search_check(tally(0, 0), 2, {"Collapse."}).verdict == GateVerdict::inconclusive);
}

TEST_CASE("waivers are read by name or number, as a spreadsheet saves them") {
  const auto read = [](const std::string& text) {
    return apps::read_waivers(data::memory_stream("w.csv", text), {"cat", "dog", "fox"});
  };
  const apps::Waivers waivers = read(
      "\xEF\xBB\xBFOur waivers\r\nReason;Label;Answer;Who\r\nalike;dog;2;\r\n\r\n;cat;*;me\r\n");
  CHECK((waivers.covers(1, 2) && waivers.covers(0, 1) && !waivers.covers(2, 1)));
  CHECK(read("label,answer\n").confusions.empty());
  CHECK_HAS(error_of([&] { read("label,answer\ndog\n"); }), "line 2: there is no class");
  CHECK_HAS(error_of([&] { read("dog,fox\n"); }), "Begin it with: label,answer");
}

TEST_CASE("users' text stays text in the gate's XML and Markdown") {
  const std::string name = "<a>|\"&\x01\n[x](y)";
  const apps::Json result{{"verdict", "fail"},
                          {"reference", name},
                          {"candidate", "b"},
                          {"warnings", apps::Json::array()},
                          {"checks", {{{"name", name}, {"verdict", "fail"}, {"reason", "r"}}}}};
  CHECK_HAS(apps::junit_xml(result), "name=\"&#60;a&#62;|&#34;&#38;  [x](y)\"><failure");
  CHECK_HAS(apps::gate_markdown(result), "| \\<a\\>\\|\"\\&  \\[x\\](y) | fail | r |");
}

TEST_CASE("the gate passes a re-export, fails a damaged model, and abstains on little evidence") {
  const Path folder = scratch();
  const Reply same = faultline(gate(original_leaning(0), folder, {"--queries", "4000"}));
  CHECK_MESSAGE(same.status == 0, same.out);
  CHECK_HAS(contents(folder / "junit.xml"), "tests=\"2\" failures=\"0\" errors=\"0\"");

  const Path damaged = original_leaning(-3);
  const Reply worse = faultline(gate(damaged, folder, {"--queries", "4000", "--force"}));
  CHECK(worse.status == 1);
  CHECK(worse.json()["checks"][1]["verdict"] == "fail");
  CHECK_HAS(contents(folder / "summary.md"), "gate: fail");

  const Words suite{"--queries", "200", "--suite", folder / "regressions"};
  CHECK(faultline(gate(damaged, scratch(), suite)).json()["checks"][1]["verdict"] == "fail");
  const Reply waived =
      faultline(gate(damaged, scratch(),
                     with(suite, {"--waivers", written(folder / "w.csv", "label,answer\n0,*\n")})));
  CHECK(waived.status == 3);
  CHECK(waived.json()["checks"][1]["verdict"] == "pass");

  CHECK(faultline(gate(folder / "absent.onnx", folder, {"--force"})).status == 2);
  CHECK_FALSE(std::filesystem::exists(folder / "summary.md"));
}

TEST_CASE("the gate does not repair a candidate whose classes are swapped") {
  oracle::Graph graph = original();
  oracle::Weight swap = oracle::Weight::filled({10, 10}, 0);
  for (std::size_t row = 0; row < 10; ++row) swap.values[10 * row + (row < 2 ? 1 - row : row)] = 1;
  graph.replace_output(
      0, "logits",
      oracle::weighted(graph, {.op = oracle::Op::dense, .inputs = {graph.outputs()[0].second}},
                       swap, {}));
  const Reply reply = faultline(gate(saved(graph), scratch(), {"--queries", "20"}));
  CHECK(reply.status == 1);
  CHECK(reply.json()["checks"].back()["name"] == "class order");
}

TEST_CASE("a referee that is clearly weaker than a model is warned of") {
  std::ostringstream text;
  apps::Console console(text, text, false);
  const apps::Json measured{
      {"data", {{"images", 10'000}}},
      {"models", {{{"name", "near"}, {"accuracy", 0.905}}, {{"name", "far"}, {"accuracy", 0.95}}}}};
  apps::warn_of_stronger_models({.accuracy = 0.9, .images = 5000}, measured, console);
  REQUIRE(console.warnings().size() == 1);
  CHECK_HAS(console.warnings()[0], "weaker on real images than far");
}

TEST_SUITE_END();

}  // namespace faultline::tests
