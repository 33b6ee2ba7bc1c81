#include "apps/commands.hpp"
#include "apps/faultline.hpp"
#include "apps/presets.hpp"
#include "core/text.hpp"
#include "data/results/json.hpp"
#include "engine/engine.hpp"
#include "engine/options/option.hpp"
#include "tests/apps/cli.hpp"
#include "tests/support.hpp"

namespace faultline::tests {
namespace {

std::string output_of(const Words& words) {
  const Reply reply = run_program(words);
  REQUIRE_MESSAGE(reply.status == 0, (reply.out + reply.err));
  return reply.out;
}

/// What bash offers for the last word.
std::string completions(const Words& words) {
  return output_of(with(
      {"bash", "-c",
       R"(source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _faultline "$1"; echo "${COMPREPLY[*]}")",
       source_file("apps/faultline.bash"), located("program")},
      words));
}

}  // namespace

TEST_SUITE_BEGIN("apps");

TEST_CASE("every command's help has examples that it can parse") {
  for (const std::string& name : Words{versions().faultline, "LibTorch 2.", "ONNX Runtime 1."})
    CHECK_HAS(faultline({"--version"}).out, name);
  CHECK_HAS(faultline({"diff", "--help"}).out,
            "faultline diff " + apps::command_named("diff").examples[0]);
  for (const apps::Command& command : apps::commands()) {
    CAPTURE(command.name);
    CHECK_FALSE(command.examples.empty());
    for (const std::string& example : command.examples)
      CHECK(error_of([&] { apps::parse_arguments(command, split(example, " ")); }) == "(no error)");
  }
}

TEST_CASE("help opens with an example and a few options, and --help-all has every one") {
  for (const apps::Command& command : apps::commands()) {
    CAPTURE(command.name);
    const auto help = [&](const char* option) {
      return Json::parse(faultline::run({command.name, option}).json)["help"].get<std::string>();
    };
    const std::string brief = help("--help");
    CHECK(brief.find(command.examples[0]) < brief.find("Everyday options"));
    CHECK(std::ranges::count(brief, '\n') < 28);
    const std::string all = help("--help-all");
    for (const Option& option : command.options)
      CHECK((!option.group.empty() && all.find("--" + option.name) != std::string::npos));
  }
  CHECK_HAS(faultline({"diff", "--help-all"}).out, "judge (32).");
}

TEST_CASE("bash completes commands, options and methods") {
  CHECK(completions({"re"}) == "replay review retrain\n");
  CHECK(completions({"diff", "--resu"}) == "--resume\n");
  CHECK(completions({"diff", "--outp"}) == "--output\n");
  CHECK(completions({"diff", "--method", "dr"}) == "drfuzz\n");
}

TEST_CASE("an installation can be moved, runs the demo, and serves an outside project") {
  const Path folder = scratch();
  const Path prefix = folder / "moved here";
  output_of({located("cmake"), "--install", located("build"), "--prefix", folder / "first"});
  std::filesystem::rename(folder / "first", prefix);
  for (const std::string& line : split(output_of({"ldd", prefix / "bin/faultline"}), "\n")) {
    if (line.find("libtorch") != std::string::npos || line.find("libhdf5") != std::string::npos)
      CHECK_HAS(line, prefix.native());
  }
  output_of({prefix / "bin/faultline", "demo", "--queries", "1000", "-o", folder / "demo"});
  CHECK(sound_summary(folder / "demo")["generator"]["path"] ==
        "../moved here/share/faultline/examples/generator.h5");

  const Path examples = prefix / "share/faultline/examples";
  for (const char* project : {"in-process", "sign-off"}) {
    output_of({located("cmake"), "-S", examples / project, "-B", folder / project,
               "-DCMAKE_PREFIX_PATH=" + prefix.native()});
    output_of({located("cmake"), "--build", folder / project});
  }
  const Words sign_off{folder / "sign-off/sign_off", examples / "original.onnx",
                       examples / "pruned.onnx",     examples / "fashion-mnist",
                       examples / "generator.h5",    folder / "typed"};
  CHECK_HAS(output_of(sign_off), "only the new model is wrong on");
  CHECK_HAS(run_program(sign_off).err, "it exists already");
  CHECK_HAS(output_of({folder / "in-process/in_process", examples, folder / "own"}),
            "nearest-mean is wrong on");
  CHECK(sound_summary(folder / "own")["models"][0]["name"] == "nearest-mean");
  CHECK_HAS(refusal({"replay", folder / "own"}), "nearest-mean");
}

TEST_CASE("--device cuda gives the CPU's answers") {
  const Path run = scratch();
  const Reply reply = faultline(example_diff(run, {"--queries", "2000", "--device", "cuda"}));
  if (reply.status == 0) {
    CHECK(faultline({"replay", run}).status == 0);
  } else {
    CHECK(reply.status == 2);
    CHECK_HAS(reply.err, "./run --torch PYTHON build");
    skip("there is no GPU, or this build cannot use one");
  }
}

TEST_SUITE_END();

}  // namespace faultline::tests
