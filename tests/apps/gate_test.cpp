#include "data/results/findings.hpp"
#include "data/results/json.hpp"
#include "data/results/results.hpp"
#include "engine/gate/real_images.hpp"
#include "engine/inputs/referee_choice.hpp"
#include "engine/job.hpp"
#include "engine/report/pages.hpp"
#include "search/weaknesses/waivers.hpp"
#include "tests/apps/cli.hpp"
#include "tests/fixtures.hpp"
#include "tests/support.hpp"

namespace faultline::tests {
namespace {

Tally tally(int regressions, int fixes, int images = 1000) {
  return {differences(regressions, fixes, images), {}};
}

Words gate_words(const Path& candidate, const Path& folder, const Words& more) {
  Words words = example_diff(folder, with({"--json"}, more));
  words[0] = "gate";
  words[2] = candidate;
  return words;
}

}  // namespace

TEST_SUITE_BEGIN("apps");

TEST_CASE("each check of the gate passes, fails or abstains by its rule") {
  const ClassNames names{"cat", "dog"};
  const auto on_real = [&](const Tally& counts, double tolerance = 0) {
    return real_images_check(counts, {counts.pairs, {.real_drop = tolerance}}, names).verdict;
  };
  CHECK(on_real(tally(0, 0, 10'000)) == GateVerdict::pass);
  CHECK(on_real(tally(0, 0, 50)) == GateVerdict::inconclusive);
  CHECK(on_real(tally(60, 45, 10'000)) == GateVerdict::inconclusive);
  CHECK(on_real(tally(60, 45, 10'000), 0.002) == GateVerdict::pass);
  CHECK(on_real(tally(60, 20, 10'000)) == GateVerdict::fail);
  CHECK(on_real(tally(60, 20, 10'000), 0.005) == GateVerdict::pass);
  CHECK(on_real(tally(20, 60, 10'000)) == GateVerdict::pass);
  CHECK(suite_check("", tally(1, 50, 100), names, 0).verdict == GateVerdict::fail);
  CHECK(suite_check("", tally(1, 0, 100), names, 0.02).verdict == GateVerdict::pass);
  CHECK(search_check(tally(300, 100), names, 2, {}).verdict == GateVerdict::fail);
  CHECK(search_check(tally(300, 200), names, 2, {}).verdict == GateVerdict::pass);
  CHECK(search_check(tally(5, 0), names, 2, {}).verdict == GateVerdict::pass);
  CHECK(search_check(tally(0, 0), names, 2, {"Collapse."}).verdict == GateVerdict::inconclusive);
  const auto by_class = [&](const Tally& counts, std::int64_t queries = 100, int confirmed = 50) {
    return classes_check(std::array{oracle::RealQuestion(counts.pairs, {}, 0)},
                         std::vector<ClassEvidence>{{0, queries, confirmed}}, names)
        .verdict;
  };
  CHECK(by_class(tally(40, 10)) == GateVerdict::pass);
  CHECK(by_class(tally(12, 0, 30)) == GateVerdict::fail);
  CHECK(by_class(tally(3, 0, 3)) == GateVerdict::inconclusive);
  CHECK(by_class(tally(0, 0), 0) == GateVerdict::inconclusive);
  CHECK(by_class(tally(0, 0), 100, 0) == GateVerdict::inconclusive);

  FoundWeaknesses found{.class_pictures = {30, 0}, .budget = 400};
  const auto unsearched = [&] {
    return unsearched_questions(found, tally(0, 0), std::vector<ClassEvidence>{{0}},
                                {{"a", "b"}, names}, {});
  };
  CHECK(unsearched().empty());
  CHECK(weakness_check(found, {}).verdict == GateVerdict::pass);
  found.budget = 399;
  CHECK_HAS(unsearched().at(0).needs, "`--queries 400`");
  // The data has a thousand pictures, but the search had only a few of them.
  found.class_pictures[0] = 29;
  found.undecided = unsearched();
  CHECK_HAS(found.undecided.at(0).needs, "could read only some");
  CHECK(weakness_check(found, {}).verdict == GateVerdict::inconclusive);
  found.list.emplace_back();
  CHECK(weakness_check(found, {}).verdict == GateVerdict::fail);
}

TEST_CASE("a loss in a few large groups is given by image, and does not pass") {
  std::vector<oracle::AnswerPair> pairs = differences(1200, 0, 3000);
  for (int row = 0; row < 1200; ++row) pairs[row].picture = row / 400;
  const Tally grouped(pairs, {});
  const GateCheck check = real_images_check(grouped, {grouped.pairs, {}}, {"cat", "dog"});
  CHECK(check.verdict == GateVerdict::fail);
  CHECK(check.accuracy_drop.value_or(0) == doctest::Approx(0.4));
  CHECK_HAS(check.reason, "changes by -40.00 points");
  for (oracle::AnswerPair& pair : pairs) pair.second = pair.first;
  CHECK(oracle::RealQuestion(pairs, {}).verdict() == GateVerdict::pass);
}

TEST_CASE("waivers are read by name or number, as a spreadsheet saves them") {
  const auto read = [](const std::string& text) {
    data::Dataset dataset = dataset_of(bars(6));
    dataset.class_names = {"cat", "dog", "fox"};
    dataset.columns = {{"camera", {"A", "B"}}};
    dataset.splits.begin()->second.columns = {{0, 0, 0, 1, 1, 1}};
    return search::read_waivers(data::memory_stream("w.csv", text), dataset);
  };
  const search::Waivers waivers = read(
      "\xEF\xBB\xBFOur waivers\r\nReason;Label;Answer;Who\r\nalike;dog;2;\r\n\r\n;cat;*;me\r\n");
  CHECK((waivers.covering(1, 2) && waivers.covering(0, 1) && !waivers.covering(2, 1)));
  CHECK(read("label,answer\n").names.empty());
  CHECK_HAS(error_of([&] { read("label,answer\ndog\n"); }), "line 2: there is no class");
  CHECK_HAS(error_of([&] { read("dog,fox\n"); }), "Begin it with: label,answer");
  for (const char* all : {"*,*", "cat,*\ndog,*\nfox,*", "*,cat\n*,dog\ncat,fox\ndog,fox"})
    CHECK_HAS(error_of([&] { read(std::string("label,answer\n") + all); }), "waives every mistake");
  const std::string one_camera = "label,answer,conditions\n*,*,camera=A\n";
  CHECK(read(one_camera).conditional.size() == 1);
  CHECK_HAS(error_of([&] { read(one_camera + "*,*,camera=B"); }), "waives every mistake");
}

TEST_CASE("users' text stays text in the gate's XML and Markdown") {
  const std::string name = "<a>|\"&\x01\n[x](y)";
  const GateResult result{.verdict = GateVerdict::fail,
                          .reference = name,
                          .candidate = "b",
                          .checks = {{name, GateVerdict::fail, "r"}},
                          .tried = "all",
                          .warnings = {"<mind>"}};
  CHECK_HAS(gate_junit(result), "name=\"&lt;a&gt;|&quot;&amp;  [x](y)\"><failure");
  CHECK_HAS(gate_junit(result), "<system-err>&lt;mind&gt;");
  CHECK_HAS(gate_markdown(result), "| \\<a\\>\\|\"\\&  \\[x\\](y) | fail | r |");
}

TEST_CASE("the gate passes a re-export, fails a damaged model, and abstains on little evidence") {
  const Path folder = scratch();
  const Reply same = faultline(gate_words(changed_example({}), folder, {"--queries", "4000"}));
  CHECK_MESSAGE(same.status == 0, same.out);
  CHECK_HAS(contents(folder / "junit.xml"), "tests=\"4\" failures=\"0\" errors=\"0\"");

  for (const char* name : {"junit.xml", "summary.md", "gate.json"})
    CHECK_HAS(contents(folder / name), "Not tried");

  const Path damaged = changed_example(leaning(0, -3));
  const Reply worse = faultline(gate_words(damaged, folder, {"--queries", "4000", "--force"}));
  CHECK(worse.status == 1);
  CHECK(worse.json()["checks"][1]["verdict"] == "fail");
  CHECK_HAS(contents(folder / "summary.md"), "gate: fail");

  const Words suite{"--queries", "200", "--suite", folder / "regressions"};
  CHECK(faultline(gate_words(damaged, scratch(), suite)).json()["checks"][1]["verdict"] == "fail");
  const Reply waived = faultline(
      gate_words(damaged, scratch(),
                 with(suite, {"--waivers", written(folder / "w.csv", "label,answer\n0,*\n")})));
  CHECK(waived.status == 3);
  CHECK(waived.json()["checks"][1]["verdict"] == "pass");
  const Json real = check_named(waived, "real images");
  CHECK(real["waivers"]["T-shirt/top as *"] > 100);
  CHECK(real["accuracy_drop_with_waived"] > real["accuracy_drop"].get<double>() + 0.01);

  CHECK(faultline(gate_words(folder / "absent.onnx", folder, {"--force"})).status == 2);
  CHECK_FALSE(std::filesystem::exists(folder / "summary.md"));
}

TEST_CASE("the gate feeds and reads a candidate as the reference, whatever a card has guessed") {
  const Stage from_bytes = [](oracle::Graph& graph, oracle::Value x) {
    return graph.affine(x, 1.0F / 255, 0);
  };
  for (const auto& [model, name] : {std::pair(changed_example(swapped), "class order"),
                                    {changed_example({}, from_bytes), "preprocessing"}}) {
    const Path card = scratch() / "card.ini";
    succeeded({"check", model, "--data", split_data(), "-o", card});
    for (const Path& candidate : {model, card}) {
      const Reply reply =
          faultline(gate_words(candidate, scratch(), {"--queries", "20", "--limit", "1000"}));
      CHECK(reply.status == 1);
      CHECK(check_named(reply, name)["verdict"] == "fail");
      CHECK(check_named(reply, "real images")["verdict"] == "fail");
    }
    written(card, contents(card).substr(0, contents(card).find("guessed =")));
    const Reply stated =
        faultline(gate_words(card, scratch(), {"--queries", "20", "--limit", "1000"}));
    CHECK((stated.status == 3 && check_named(stated, "real images")["regressions"] == 0));
  }
}

TEST_CASE("the gate asks for the reference's scaling where only the candidate tells two apart") {
  // Dividing by the brightest pixel makes the reference blind to the scale. The candidate loses
  // all that is below 1, as an int8 model that was calibrated on 0..255 does.
  const auto from = [](float floor) {
    return changed_example({}, [=](oracle::Graph& graph, oracle::Value x) {
      x = graph.apply(oracle::Op::clip, x, floor, 1e9F);
      return graph.combine(oracle::Op::divide, x,
                           graph.add({.op = oracle::Op::max, .inputs = {x}, .axes = {1, 2}}));
    });
  };
  Words words = gate_words(from(1), scratch(), {"--queries", "20", "--limit", "1000"});
  words[1] = from(0);
  const Reply open = faultline(words);
  CHECK((open.status == 3 && check_named(open, "preprocessing")["verdict"] == "inconclusive"));
  words[1] = written(scratch() / "card.ini", "range = 1\npath = " + words[1]);
  CHECK(faultline(with(words, {"--force"})).status == 1);
}

TEST_CASE("the gate fails a candidate that gives one answer, or only NaN") {
  for (const Stage& stage : {leaning(3, 1000), leaning(3, NAN)}) {
    const Reply reply = faultline(
        gate_words(changed_example(stage), scratch(), {"--queries", "200", "--limit", "500"}));
    CHECK_MESSAGE(reply.status == 1, reply.err);
  }
}

TEST_CASE("the gate passes no candidate that is broken where it has not looked") {
  const Path broken = changed_example(leaning(9, -1000));
  const auto members = example_images().rows_by_class(10);
  std::vector<std::size_t> sorted;
  for (const auto& rows : members) sorted.insert(sorted.end(), rows.begin(), rows.begin() + 300);
  const auto gate_on = [&](std::size_t test_images, const Words& more) {
    const Path data = scratch();
    saved(example_images().select(sorted), data / "train.npz");
    saved(example_images().select(std::span(sorted).first(test_images)), data / "test.npz");
    Words words = gate_words(broken, scratch(), with({"--queries", "200"}, more));
    words[4] = data;
    return check_named(faultline(words), "classes");
  };
  CHECK(gate_on(2700, {})["too_few_images"] == Json{"9"});
  CHECK(gate_on(2703, {})["too_few_images"] == Json{"9"});
  CHECK_HAS(gate_on(3000, {"--limit", "1000"})["worse"].at(0), "9 (-");

  const Path empty = scratch();
  data::save_findings(data::load_findings(example_run() / "findings.h5").slice(0, 0),
                      empty / "findings.h5");
  const Reply reply = faultline(gate_words(
      changed_example({}), scratch(), {"--queries", "8", "--limit", "1000", "--suite", empty}));
  CHECK(reply.json()["checks"][1]["verdict"] == "inconclusive");
  CHECK(check_named(reply, "classes")["not_searched"].size() >= 6);
}

TEST_CASE("a killed gate resumes") {
  const Path folder = scratch();
  const Words words =
      gate_words(changed_example({}), folder, {"--queries", "6000", "--limit", "3000", "--resume"});
  Process first(with({located("program")}, words));
  REQUIRE(first.runs_until([&] { return exists(folder / "fixes/summary.json"); }));
  first.send(SIGKILL);
  first.finish();
  const Reply reply = faultline(words);
  CHECK_MESSAGE(reply.status == 0, (reply.out + reply.err));
  CHECK_HAS(reply.err, "finished already");
  CHECK_HAS(reply.json()["tried"], "6,000 queries");
}

TEST_CASE("a referee that is clearly weaker than a model is warned of") {
  const Context context;
  Job job("diff", context);
  warn_of_stronger_models(
      {.accuracy = 0.9, .images = 5000},
      {{.images = 10'000},
       {{.name = "near", .accuracy = 0.905}, {.name = "far", .accuracy = 0.95}}},
      job);
  REQUIRE(job.warnings().size() == 1);
  CHECK_HAS(job.warnings()[0], "weaker on real images than far");
}

TEST_CASE("a gate without a budget says how long it may take, and stops once it has failed") {
  const Reply reply =
      faultline({"gate", source_file("examples/original.onnx"), blind_to_hazy_trousers(), "--data",
                 source_file("examples/fashion-mnist"), "--edits", "all,learned=0", "-o", scratch(),
                 "--json"});
  CHECK(reply.status == 1);
  CHECK_HAS(reply.err, "That may take up to about");
  CHECK_HAS(reply.err, "Confirmed: ");
  CHECK(reply.json()["weakness_search"]["queries"] < 30'000);
}

TEST_SUITE_END();

}  // namespace faultline::tests
