#include "apps/cli/command.hpp"
#include "apps/options/inputs.hpp"
#include "apps/options/outputs.hpp"

namespace faultline::apps {
namespace {

Exit run_demo(const Arguments& arguments, Console& console) {
  const Path examples = installed("share/faultline/examples");
  Path output = arguments.text("output").value_or("demo-run");
  for (int number = 2; !arguments.has("output") && std::filesystem::exists(output); ++number)
    output = "demo-run-" + std::to_string(number);
  Arguments own =
      parse_arguments(diff_command(), {examples / "original.onnx", examples / "pruned.onnx"});
  own.set("data", examples / "fashion-mnist");
  own.set("generator", examples / "generator.h5");
  own.set("output", output);
  for (const char* name : {"force", "queries", "seed"}) {
    if (const auto text = arguments.text(name)) own.set(name, *text);
  }
  console.say("In " + examples.native() +
              ", this is:\n  faultline diff original.onnx pruned.onnx --data fashion-mnist "
              "--generator generator.h5 -o RUN");
  return diff_command().run(own, console);
}

}  // namespace

Command demo_command() {
  return {"demo",
          "[-o RUN]",
          "Run `diff` on two example models that come with Faultline.",
          0,
          0,
          joined({output_options("RUN", "The run's folder (demo-run, or the next free name)."),
                  {{"queries", "N", "The search's budget (50,000)."}}}),
          run_demo,
          {"-o demo-run --queries 10000"}};
}

}  // namespace faultline::apps
