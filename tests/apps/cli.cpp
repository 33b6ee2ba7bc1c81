#include "tests/apps/cli.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "tests/support.hpp"

namespace faultline::tests {

Words with(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

Reply run_program(const Words& words, const std::string& interrupt_at) {
  const Path out = scratch() / "out";
  const Path err = out.parent_path() / "err";
  const auto text = [](const Path& path) {
    return data::read_start(path, std::filesystem::file_size(path));
  };
  posix_spawn_file_actions_t actions{};
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err.c_str(), O_WRONLY | O_CREAT, 0600);
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(),
                         [](const std::string& word) { return const_cast<char*>(word.c_str()); });
  pid_t process = 0;
  REQUIRE(posix_spawn(&process, pointers[0], &actions, nullptr, pointers.data(), environ) == 0);
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  for (bool watching = !interrupt_at.empty();
       waitpid(process, &status, watching ? WNOHANG : 0) == 0;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    watching = text(err).find(interrupt_at) == std::string::npos;
    if (!watching) kill(process, SIGINT);
  }
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), text(out), text(err)};
}

Reply faultline(Words words, const std::string& interrupt_at) {
  words.insert(words.begin(), FAULTLINE_PROGRAM);
  return run_program(words, interrupt_at);
}

apps::Json succeeded(Words words) {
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

}  // namespace faultline::tests
