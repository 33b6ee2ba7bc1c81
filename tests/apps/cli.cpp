#include "tests/apps/cli.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <thread>

#include "core/matrix.hpp"
#include "core/random.hpp"
#include "data/images.hpp"
#include "data/results/findings.hpp"
#include "data/results/review.hpp"
#include "data/sets.hpp"
#include "engine/engine.hpp"
#include "gan/generator_file.hpp"
#include "oracle/models/card.hpp"
#include "oracle/referee/pixel_distance.hpp"
#include "oracle/scores/neighbours.hpp"
#include "oracle/scores/set_scores.hpp"
#include "tests/support.hpp"

namespace faultline::tests {
namespace {

std::string text_of(const Path& path) { return read_start(path, std::filesystem::file_size(path)); }

}  // namespace

Words with(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

Process::Process(const Words& words) : folder_(scratch()) {
  posix_spawn_file_actions_t actions{};
  posix_spawn_file_actions_init(&actions);
  for (const auto& [stream, name] : {std::pair(STDOUT_FILENO, "out"), {STDERR_FILENO, "err"}})
    posix_spawn_file_actions_addopen(&actions, stream, written(folder_ / name, "").c_str(),
                                     O_WRONLY, 0);
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(),
                         [](const std::string& word) { return const_cast<char*>(word.c_str()); });
  REQUIRE(posix_spawnp(&id_, pointers[0], &actions, nullptr, pointers.data(), environ) == 0);
  posix_spawn_file_actions_destroy(&actions);
}

bool Process::has_ended(int options) {
  if (int status = 0; !status_ && waitpid(id_, &status, options) != 0)
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
  return status_.has_value();
}

bool Process::runs_until(const std::function<bool()>& condition) {
  for (; !has_ended(WNOHANG); std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
    if (condition()) return true;
  }
  return false;
}

bool Process::runs_until_it_says(const std::string& text) {
  return runs_until([&] { return text_of(folder_ / "err").find(text) != std::string::npos; });
}

void Process::send(int signal) const {
  if (!status_) kill(id_, signal);
}

Reply Process::finish() {
  has_ended(0);
  return {status_.value_or(-1), text_of(folder_ / "out"), text_of(folder_ / "err")};
}

Reply run_program(const Words& words, const std::string& interrupt_at) {
  Process process(words);
  if (!interrupt_at.empty() && process.runs_until_it_says(interrupt_at)) process.send(SIGINT);
  return process.finish();
}

Reply faultline(Words words, const std::string& interrupt_at) {
  words.insert(words.begin(), located("program"));
  return run_program(words, interrupt_at);
}

Json succeeded(Words words) {
  words.emplace_back("--json");
  const Reply reply = faultline(words);
  REQUIRE_MESSAGE(reply.status == 0, reply.err);
  return reply.json();
}

std::string refusal(const Words& words) {
  const Reply reply = faultline(words);
  CHECK(reply.status == 2);
  CHECK(reply.out.empty());
  return reply.err;
}

Json check_named(const Reply& reply, const std::string& name) {
  const Json result = reply.json();
  REQUIRE_MESSAGE(result.contains("checks"), reply.err);
  for (const Json& check : result["checks"]) {
    if (check["name"] == name) return check;
  }
  return {{"verdict", "absent"}, {"reason", reply.out}};
}

Words example_fuzz(const Path& run, const Words& more) {
  Words words = example_diff(run, more);
  words.erase(words.begin());
  words[0] = "fuzz";
  return words;
}

Words example_diff(const Path& run, const Words& more) {
  Words words{"diff",
              source_file("examples/original.onnx"),
              source_file("examples/pruned.onnx"),
              "--data",
              source_file("examples/fashion-mnist"),
              "--generator",
              source_file("examples/generator.h5"),
              "-o",
              run};
  return with(words, more);
}

const Path& example_run() {
  static const Path run = fixture("runs/example", [](const Path& folder) {
    succeeded(example_diff(folder, {"--queries", "4000"}));
  });
  return run;
}

Path copied_run() {
  Path copy = scratch();
  std::filesystem::copy(example_run(), copy);
  for (const char* card : {"model-1.ini", "model-2.ini"})
    written(copy / card, oracle::card_text(oracle::card_for(example_run() / card), copy / card));
  save_result(read_summary(example_run()), copy / "summary.json");
  return copy;
}

Json summary_in(const Path& run) { return Json::parse(contents(run / "summary.json")); }

Path review_answers(const Path& run, std::size_t confirmed, std::size_t rejected) {
  const data::Findings findings = data::load_findings(run / "findings.h5");
  data::Review review;
  for (std::size_t row = 0; row < confirmed + rejected; ++row)
    review[row] = row < confirmed ? findings.records.at(row).label : data::kUnrecognisable;
  return written(scratch() / "answers.csv", data::review_text(review, findings));
}

const Path& split_data() {
  static const Path folder = fixture("runs/split", [](const Path& made) {
    data::ImageSet all = example_images();
    for (const char* name : {"train.npz", "test.npz"})
      saved(data::take_from(all, 2000, Random(0)), made / name);
  });
  return folder;
}

Words example_retrain(const Path& model, const Path& run, const Words& more) {
  return with({"retrain", model, "--data", split_data(), "--add", run}, more);
}

Json sound_summary(const Path& run) {
  Json summary = summary_in(run);
  const data::Findings findings = data::load_findings(run / "findings.h5");
  CHECK(summary["findings"] == findings.records.size());
  CHECK(summary["findings"] > 0);
  const oracle::PixelDistance pixel_distance =
      gan::load_generator_file(resolve_stored(summary["generator"]["path"].get<std::string>(), run))
          .referee.pixel_distance;
  Matrix gaps = pixel_distance.crops(findings.images);
  gaps = oracle::squared_distances(gaps, gaps);
  gaps.diagonal().fill(INFINITY);
  CHECK(std::sqrt(gaps.minCoeff()) > 0.999F * pixel_distance.radius());
  return summary;
}

}  // namespace faultline::tests
