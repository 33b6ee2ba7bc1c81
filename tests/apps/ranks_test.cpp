#include <fstream>

#include "data/results/json.hpp"
#include "gan/generator_file.hpp"
#include "tests/apps/cli.hpp"
#include "tests/fixtures.hpp"
#include "tests/support.hpp"

namespace faultline::tests {
namespace {

Words on_ranks(int count, const Words& words) {
  return with({located("mpiexec"), "-n", std::to_string(count), located("program")},
              with(words, {"--threads", "1", "--json"}));
}

Json succeeded_on(int count, const Words& words) {
  const Reply reply = run_program(on_ranks(count, words));
  REQUIRE_MESSAGE(reply.status == 0, reply.err);
  return reply.json();
}

/// The last of a process's children, and of its children in turn.
pid_t youngest_under(pid_t process) {
  const std::string id = std::to_string(process);
  std::ifstream children("/proc/" + id + "/task/" + id + "/children");
  pid_t last = 0;
  for (pid_t child = 0; children >> child;) last = child;
  return last == 0 ? process : youngest_under(last);
}

}  // namespace

TEST_SUITE_BEGIN("ranks");

TEST_CASE("ranks share out a search, and leave one ordinary run") {
  if (lacks(located("mpiexec"))) return;
  const Path run = scratch();
  const Json summary = succeeded_on(2, example_diff(run, {"--queries", "4001"}));
  CHECK(summary == sound_summary(run));
  CHECK(summary["ranks"] == 2);
  CHECK(summary["queries"] == 4001);
  // Ranks that repeated each other would find half as much.
  CHECK(summary["findings"] > 0.7 * sound_summary(example_run())["findings"].get<double>());
  CHECK(faultline({"replay", run}).status == 0);

  const Path fuzzed = scratch();
  CHECK(succeeded_on(3, example_fuzz(fuzzed, {"--method", "deeptest", "--queries",
                                              "1000"}))["queries"] == 1000);
  sound_summary(fuzzed);
}

TEST_CASE("a job that loses a rank is resumed with another number of them") {
  if (lacks(located("mpiexec"))) return;
  const Path run = scratch();
  const Words words = example_diff(run, {"--black-box", "--checkpoint", "0.1s", "--resume"});
  Process job(on_ranks(2, with(words, {"--queries", "9000000"})));
  std::int64_t queries = 0;
  REQUIRE(job.runs_until([&] {
    if (std::filesystem::exists(run / "summary.json"))
      queries = Json::parse(std::ifstream(run / "summary.json"))["queries"];
    return queries > 0;
  }));
  kill(youngest_under(job.id()), SIGKILL);
  CHECK(job.finish().status != 0);
  queries = Json::parse(contents(run / "summary.json"))["queries"].get<std::int64_t>() + 900;
  const Json summary = succeeded_on(3, with(words, {"--queries", std::to_string(queries)}));
  CHECK(summary == sound_summary(run));
  CHECK(summary["queries"] == queries);
  CHECK(summary["resumptions"] == 1);
}

TEST_CASE("ranks train one generator together") {
  if (lacks(located("mpiexec"))) return;
  const Path folder = scratch();
  const Json trained =
      succeeded_on(2, {"train", "--data", saved(bars(600), folder / "bars.npz"), "--steps", "300",
                       "--batch", "16", "--latent", "8", "-o", folder / "gen.h5"});
  CHECK(trained["quality"]["label_kept"] > 0.9);
  // The file may keep an earlier, better state than the last.
  CHECK(gan::load_generator_file(folder / "gen.h5").steps == trained["steps"]);
}

TEST_CASE("an error ends all ranks") {
  if (lacks(located("mpiexec"))) return;
  const Reply reply = run_program(on_ranks(2, example_diff(example_run(), {})));
  CHECK(reply.status == 2);
  CHECK_HAS(reply.err, "--force");
}

TEST_SUITE_END();

}  // namespace faultline::tests
