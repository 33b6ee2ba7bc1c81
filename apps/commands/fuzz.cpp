#include "apps/runs/search_run.hpp"

namespace faultline::apps {

Command fuzz_command() {
  return {"fuzz",
          "MODEL --data D [--generator gen.h5] -o RUN",
          "Find realistic images that one model gets wrong, and report them with their coverage.",
          1,
          1,
          joined({{{"coverage-goal", "SHARE",
                    "Stop fuzzgan when the findings cover this share of the neurons."},
                   {"max-findings", "N", "Stop fuzzgan at so many findings."}},
                  coverage_options(),
                  without(search_options(1, "fuzzgan, or nsga2 for a black box"), {"wrong"}),
                  {resume_option(), alone_option()},
                  fuzzer_options(),
                  training_options(),
                  tuning_options()}),
          [](const Arguments& arguments, Console& console) {
            return run_search("fuzz", arguments, console);
          },
          {"model.onnx --data images --time 10m -o run",
           "model.onnx --data images --generator gen.h5 --method pgd -o run"}};
}

}  // namespace faultline::apps
