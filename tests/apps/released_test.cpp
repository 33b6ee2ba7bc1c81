// Programs that follow the manual of commit 73f1f7b keep working.
#include <doctest/doctest.h>

#include "apps/arguments.hpp"
#include "apps/commands.hpp"
#include "core/text.hpp"
#include "tests/apps/cli.hpp"
#include "tests/support.hpp"

namespace faultline::tests {

TEST_SUITE_BEGIN("apps");

TEST_CASE("every option of the first release is still taken, in its form") {
  int options = 0;
  for (const std::string& line :
       split(contents(source_file("tests/stored/v1/options.txt")), "\n")) {
    if (line.starts_with('#')) continue;
    const Words names = split(line, " ");
    const apps::Command& command = apps::command_named(names[0]);
    for (const std::string& name : std::span(names).subspan(1)) {
      const Words words = name.ends_with('=') ? Words{"--" + name.substr(0, name.size() - 1), "1"}
                                              : Words{"--" + name};
      CAPTURE(command.name);
      CAPTURE(name);
      CHECK(apps::Arguments(command.name, command.options, words).operands.empty());
      ++options;
    }
  }
  CHECK(options > 500);
}

TEST_CASE("the commands of the first release's manual run") {
  const Path folder = scratch();
  for (const char* name : {"original.onnx", "pruned.onnx", "generator.h5"})
    std::filesystem::copy(source_file("examples") / name, folder);
  std::filesystem::copy(split_data(), folder / "D");
  std::filesystem::copy(example_run() / "findings.h5", folder);
  written(folder / "my.ini", "[diff]\nmethod = random\n");
  // Small counts end the work long before the manual's times do.
  written(folder / "small.ini",
          "limit = 1000\nqueries = 200\nprofile = 200\nsteps = 8\ntrain-steps = 8\ntune-steps = "
          "4\nsamples = 100\nrounds = 1\n[retrain]\nqueries = 0\n[select]\nfeatures = outputs\n");
  for (const char* line :
       {"diff original.onnx pruned.onnx --data D --time 10m -o run",
        "fuzz pruned.onnx --data D --generator run/generator.h5 -o faults",
        // NOLINTNEXTLINE(bugprone-suspicious-missing-comma)
        "diff original.onnx pruned.onnx --data D --generator generator.h5 --queries 3000 "
        "--black-box -o RUN --resume",
        "review RUN -n 100", "retrain pruned.onnx --data D --add RUN -o new.onnx",
        "coverage pruned.onnx RUN --data D",
        "diff original.onnx pruned.onnx --data D --method drfuzz -o drfuzz",
        "fuzz pruned.onnx --data D --method dlfuzz --variant rarely --seeds dfuzzer-fb -o dlfuzz",
        // NOLINTNEXTLINE(bugprone-suspicious-missing-comma)
        "compare original.onnx pruned.onnx --data D --generator generator.h5 --time 1m --repeats 2 "
        "--methods default,augment,deepxplore:light,drfuzz:seeds=ib-sq,my.ini -o compared",
        "select original.onnx pruned.onnx new.onnx --data D --train RUN -o selector.h5",
        "predict selector.h5 --data D -o p.npy", "score RUN --real D --generator generator.h5",
        "score RUN --real D --features pruned.onnx --layer 4",
        "train --data D --from generator.h5 --target pruned.onnx --time 90s -o tuned.h5",
        "export RUN -o set.npz --kind *:*:* --wrong 2 --verdict all", "replay RUN"}) {
    const Reply reply = run_program(with({"env", "-C", folder, located("program")},
                                         with(split(line, " "), {"--config", "small.ini"})));
    CHECK_MESSAGE(reply.status == 0, (line + ("\n" + reply.err)));
  }
}

TEST_SUITE_END();

}  // namespace faultline::tests
