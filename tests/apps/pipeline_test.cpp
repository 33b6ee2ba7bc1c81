#include <doctest/doctest.h>

#include "core/text.hpp"
#include "data/results/findings.hpp"
#include "engine/runs/testbed.hpp"
#include "search/methods.hpp"
#include "tests/apps/photos.hpp"
#include "tests/fixtures.hpp"
#include "tests/support.hpp"

namespace faultline::tests {
namespace {

Path tiny_backbone() { return source_file("tests/stored/pretrained/vit"); }

/// The models for a method, and its command.
Words search_with(const search::MethodEntry& method) {
  return method.fewest_models == 2 ? Words{"diff", photo_model(1), photo_model(2)}
                                   : Words{"fuzz", photo_model(1)};
}

Words on_photos(const Words& words, const Path& run) {
  return with(words,
              {"--data", photo_folder(), "--backbone", tiny_backbone(), "-o", run, "--json"});
}

Json result_on_photos(const Words& words, const Path& run) {
  const Reply reply = isolated(on_photos(words, run), scratch());
  REQUIRE_MESSAGE(reply.status == 0, reply.err);
  return reply.json();
}

/// Once on one thread, once on three, and where there is MPI, once on two ranks.
void check_same_weaknesses(const Words& words) {
  std::vector<Words> launches{{located("program"), words[0], "--threads", "1"},
                              {located("program"), words[0], "--threads", "3"}};
  if (exists(located("mpiexec")))
    launches.push_back(
        {located("mpiexec"), "-n", "2", located("program"), words[0], "--threads", "1"});
  std::vector<Json> found;
  for (const Words& launch : launches) {
    const Reply reply =
        run_program(with(with({"env", "FAULTLINE_CACHE=" + scratch().native()}, launch),
                         with({words.begin() + 1, words.end()}, {"-o", scratch(), "--json"})));
    REQUIRE_MESSAGE(reply.status == 0, reply.err);
    Json& weaknesses = found.emplace_back(reply.json()["weaknesses"]);
    // Those are rows of the findings, which each rank searches for by itself.
    for (Json& weakness : weaknesses) weakness.erase("examples");
    CHECK(!weaknesses.empty());
    CHECK(weaknesses == found[0]);
    CHECK(reply.json()["weakness_search"]["learned"].contains("editor"));
  }
}

}  // namespace

TEST_SUITE_BEGIN("apps");

TEST_CASE("every method searches photographs at the size at which they are edited") {
  const Path plain = scratch();
  result_on_photos({"fuzz", photo_model(1), "--queries", "10", "--edit-queries", "0"}, plain);
  const data::ImageShape shape = data::load_findings(plain / "findings.h5").images.shape;
  for (const search::MethodEntry& method : search::methods()) {
    INFO(method.name);
    const Path run = scratch();
    const Json result = result_on_photos(
        with(search_with(method), {"--method", method.name, "--queries", "150", "--edit-queries",
                                   "0", "--without", "training", "--referee", photo_model(3)}),
        run);
    CHECK(result["method"] == method.name);
    CHECK(result["queries"] > 0);
    CHECK(data::load_findings(run / "findings.h5").images.shape == shape);
    CHECK_FALSE(exists(run / "generator.h5"));
  }
}

TEST_CASE("compare takes seed queues and coverage criteria on photographs") {
  const Path criterion = written(scratch() / "kmnc.ini", "method = deephunter\ncriterion = kmnc\n");
  const Json result = result_on_photos(
      {"compare", photo_model(1), "--queries", "150", "--repeats", "1", "--seed-count", "20",
       "--methods",
       "edits,dlfuzz:seeds=ib-sq,dlfuzz:seeds=dfuzzer-ib,dlfuzz:seeds=dfuzzer-fb," +
           criterion.native()},
      scratch());
  REQUIRE(result["methods"].size() == 5);
  for (const Json& method : result["methods"]) CHECK(method["runs"][0]["queries"] > 0);
}

TEST_CASE("photographs of one split are edited only where the referee has not seen them") {
  const Context context;
  Job job("diff", context);
  SearchOptions options{.data = {.path = photo_folder() / "val"}};
  options.referee.backbone = "none";
  Testbed testbed(options, open_inputs(options, job.cards({photo_model(1), photo_model(2)}), job),
                  {}, job);
  testbed.prepare_referee(
      {.seconds = 2, .most_sources = kPhotosInSplit, .starts_from_training = false});
  const auto& [images, rows] = testbed.referee().measuring;
  const oracle::Referee& referee = *testbed.referee().referee;
  CHECK(!rows.empty());
  CHECK(!referee.seen.empty());
  CHECK(referee.unseen_rows(images, rows) == rows);
}

TEST_CASE("any number of threads or ranks finds the same weaknesses of small images") {
  check_same_weaknesses({"diff", source_file("examples/original.onnx"),
                         source_file("examples/sparse.onnx"), "--data", split_data(), "--generator",
                         source_file("examples/generator.h5"), "--black-box", "--queries", "200",
                         "--edit-queries", "6000", "--edits", "haze,blur,learned"});
}

TEST_CASE("any number of threads or ranks finds the same weaknesses of photographs") {
  const Path stored = source_file("tests/stored/v1/photos");
  check_same_weaknesses({"diff", stored / "old.ini", stored / "new.ini", "--data", stored / "data",
                         "--backbone", tiny_backbone(), "--queries", "100", "--edit-queries",
                         "3000", "--edits", "contrast,exposure,learned"});
}

TEST_SUITE_END();

}  // namespace faultline::tests
